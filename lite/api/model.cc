#include "oarlock/model.h"

#include "lite/import/state.h"
#include "lite/runtime/plan.h"
#include "model_parser/platform/fork.h"

namespace oarlock {

Model Model::Load(const std::string& path, const LoadOptions& options) {
  return Model(Open(path, options));
}

Model Model::FromBytes(std::span<const std::byte> program, std::span<const std::byte> weights,
                       Ownership ownership, const Limits& limits) {
  return Model(ModelFile::FromBytes(program, weights, ownership, limits));
}

std::vector<std::string> Model::UnsupportedOps() const {
  const platform::ForkGuard guard;
  return runtime::UnsupportedOps(ir::ImportWithState(*this).graph);
}

}  // namespace oarlock
