#include "oarlock/model.h"

#include "lite/api/model_cache.h"
#include "lite/delegates/providers.h"
#include "lite/import/state.h"
#include "lite/runtime/plan.h"
#include "model_parser/platform/fork.h"

namespace oarlock {

Model Model::Load(const std::string& path, const LoadOptions& options) {
  return Model(Open(path, options));
}

Model Model::LoadCached(const std::string& path, const LoadOptions& options,
                        const DelegateParams& params) {
  const std::shared_ptr<const DiskCache> disk = delegates::CacheOf(params);
  if (disk == nullptr) return Load(path, options);
  const ProgramCache cache(*disk);
  return Model(parser::OpenModel(path, options, &cache));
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
