#include "lite/ir/type.h"

#include "model_parser/base/fail.h"

namespace oarlock::ir {
namespace {

template <typename T>
std::optional<T> IfEqual(std::optional<T> a, std::optional<T> b) {
  return a == b ? a : std::nullopt;
}

}  // namespace

Type Either(const Type& a, const Type& b) {
  Type type{IfEqual(a.dtype, b.dtype), IfEqual(a.rank, b.rank), IfEqual(a.length, b.length),
            a.members ? a.members : b.members};
  if (a.members && b.members) {
    type.members = {IfEqual(a.members->dtype, b.members->dtype),
                    IfEqual(a.members->rank, b.members->rank)};
  }
  return type;
}

std::string ToString(const Type& type) {
  return fmt::format("{} of {}", type.dtype ? NameOf(*type.dtype) : "an unknown type",
                     type.rank ? fmt::format("rank {}", *type.rank) : "unknown rank");
}

}  // namespace oarlock::ir
