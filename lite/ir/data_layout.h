#pragma once

#include <cstdint>
#include <string_view>

#include "lite/ir/attribute.h"

namespace oarlock::ir {

enum class DataLayout : uint8_t { kChannelsFirst, kChannelsLast, kUnknown };

// Reads the attribute `name`, such as "data_format". Channels come first if it is absent.
DataLayout LayoutOf(DictionaryAttribute attrs, std::string_view name);
DataLayout LayoutNamed(std::string_view layout);

}  // namespace oarlock::ir
