#include "lite/analysis/type_names.h"

#include "model_parser/base/text.h"

namespace oarlock::analysis {

std::string FormatShape(std::span<const int64_t> dims) {
  std::vector<std::string> texts;
  for (const int64_t dim : dims) texts.push_back(dim < 0 ? "?" : std::to_string(dim));
  return fmt::format("[{}]", Join(texts));
}

std::string TypeOf(const Port& port) {
  std::vector<std::string> parts;
  if (port.dtype) parts.emplace_back(NameOf(*port.dtype));
  if (port.shape) parts.push_back(FormatShape(*port.shape));
  if (port.lod_level > 0) parts.emplace_back("in sequences");
  return parts.empty() ? "not declared" : Join(parts, " ");
}

std::string TypeOf(DataType dtype, const Shape& shape) {
  return fmt::format("{} {}", dtype, shape);
}

}  // namespace oarlock::analysis
