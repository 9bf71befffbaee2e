Global: {model_name: YOLOX-S}
arch: DETR
draw_threshold: 0.5
Preprocess:
- type: Resize
  target_size: [20, 20]
  keep_ratio: true
  interp: 1
- type: Pad
  size: [20, 24]
  fill_value: [114.0, 100.0, 90.0]
- {type: Permute}
label_list: [cat, dog]
