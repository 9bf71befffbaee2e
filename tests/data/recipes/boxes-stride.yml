Global: {model_name: FasterRCNN}
arch: DETR
draw_threshold: 0.5
Preprocess:
- type: Resize
  target_size: [20, 27]
  keep_ratio: true
  interp: 2
- type: NormalizeImage
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  is_scale: true
- {type: Permute}
- {type: PadStride, stride: 8}
label_list: [cat, dog]
