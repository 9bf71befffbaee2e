Global: {model_name: RT-DETR-L}
arch: DETR
draw_threshold: 0.5
Preprocess:
- type: Resize
  target_size: [13, 20]
  keep_ratio: false
  interp: 2
- type: NormalizeImage
  mean: [0, 0, 0]
  std: [1, 1, 1]
  norm_type: none
- {type: Permute}
label_list: [cat, dog]
