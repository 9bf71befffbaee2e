Global: {model_name: RT-DETR-L}
arch: DETR
draw_threshold: 0.5
Preprocess:
- type: Resize
  target_size: [60, 8]
  keep_ratio: false
  interp: 3
- type: NormalizeImage
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  is_scale: true
- {type: Permute}
label_list: [cat, dog]
