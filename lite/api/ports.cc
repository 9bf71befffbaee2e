#include "lite/api/ports.h"

#include "lite/core/shape.h"
#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

std::string ListNames(std::span<const Port> ports) {
  std::string names;
  for (const Port& port : ports)
    names += fmt::format("{}'{}'", names.empty() ? "" : ", ", port.name);
  return names.empty() ? "none" : names;
}

}  // namespace

size_t FindPort(std::span<const Port> ports, std::string_view kind, std::string_view name) {
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  Fail(ErrorCode::kInvalidInput, "the model has no {0} named '{1}'; its {0}s are: {2}", kind, name,
       ListNames(ports));
}

const Port& PortAt(std::span<const Port> ports, std::string_view kind, size_t index) {
  if (index < ports.size()) return ports[index];
  Fail(ErrorCode::kInvalidInput, "the model has no {0} at index {1}; its {0}s are: {2}", kind,
       index, ListNames(ports));
}

std::string Describe(const Port& port) {
  if (!port.dtype) return fmt::format("'{}'", port.name);
  if (!port.shape) return fmt::format("'{}' ({})", port.name, *port.dtype);
  return fmt::format("'{}' ({} {})", port.name, *port.dtype, Shape(*port.shape));
}

}  // namespace oarlock
