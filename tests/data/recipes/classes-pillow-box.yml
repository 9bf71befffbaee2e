Global: {model_name: Swin}
PreProcess:
  transform_ops:
  - ResizeImage:
      size: [17, 11]
      backend: pil
      interpolation: box
  - NormalizeImage:
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
      order: ''
      scale: 0.00392156862745098
      channel_num: 3
  - {ToCHWImage: null}
PostProcess:
  Topk:
    topk: 2
    label_list: ['0', '90', '180', '270']
