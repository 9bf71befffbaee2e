Global: {model_name: CenterNet}
arch: DETR
draw_threshold: 0.5
Preprocess:
- {type: WarpAffine, keep_res: false, input_h: 24, input_w: 24}
- type: NormalizeImage
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  is_scale: true
- {type: Permute}
label_list: [cat, dog]
