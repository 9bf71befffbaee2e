Global: {model_name: SLANet}
PreProcess:
  transform_ops:
  - DecodeImage: {channel_first: false, img_mode: BGR}
  - TableLabelEncode: {merge_no_span_structure: true}
  - {TableBoxEncode: null}
  - ResizeTableImage: {max_len: 22}
  - NormalizeImage:
      mean: [0.485, 0.456, 0.406]
      std: [0.229, 0.224, 0.225]
      order: hwc
      scale: 1./255.
  - PaddingTableImage:
      size: [22, 22]
  - {ToCHWImage: null}
  - KeepKeys:
      keep_keys: [image]
PostProcess:
  name: TableLabelDecode
  character_dict: [<tr>, </tr>, <td>, <td, ' colspan="2"></td>']
