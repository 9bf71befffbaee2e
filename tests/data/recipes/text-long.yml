Global: {model_name: PP-OCRv5_mobile_rec}
PreProcess:
  transform_ops:
  - DecodeImage: {channel_first: false, img_mode: BGR}
  - {MultiLabelEncode: null}
  - RecResizeImg:
      image_shape: [3, 16, 16]
  - KeepKeys:
      keep_keys: [image]
PostProcess:
  name: CTCLabelDecode
  character_dict: [一, '~', '''', '0']
