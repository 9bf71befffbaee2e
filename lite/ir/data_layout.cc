#include "lite/ir/data_layout.h"

namespace oarlock::ir {

DataLayout LayoutOf(DictionaryAttribute attrs, std::string_view name) {
  return LayoutNamed(attrs.GetAttr<std::string>(name, "NCHW"));
}

DataLayout LayoutNamed(std::string_view layout) {
  for (const std::string_view last : {"NHWC", "NDHWC", "NWC", "NLC"}) {
    if (layout == last) return DataLayout::kChannelsLast;
  }
  for (const std::string_view first :
       {"NCHW", "NCDHW", "NCW", "NCL", "NC", "AnyLayout", "ANYLAYOUT", "MKLDNNLAYOUT", ""}) {
    if (layout == first) return DataLayout::kChannelsFirst;
  }
  return DataLayout::kUnknown;
}

}  // namespace oarlock::ir
