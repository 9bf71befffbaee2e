Global: {model_name: PP-LiteSeg-T}
Deploy:
  transforms:
  - type: Resize
    target_size: [30, 20]
    size_divisor: 8
  - {type: Normalize}
