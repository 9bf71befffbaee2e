#include "oarlock/model.h"

#include "lite/import/import.h"
#include "lite/runtime/plan.h"

namespace oarlock {

Model Model::Load(const std::string& path, const LoadOptions& options) {
  return Model(Open(path, options));
}

Model Model::FromBytes(std::span<const std::byte> program, std::span<const std::byte> weights,
                       Ownership ownership, const Limits& limits) {
  return Model(ModelFile::FromBytes(program, weights, ownership, limits));
}

std::vector<std::string> Model::UnsupportedOps() const {
  return runtime::UnsupportedOps(ir::Import(*this));
}

}  // namespace oarlock
