// What cache_dir keeps of a model: its program, its graph after the passes, and its packed weights.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lite/core/disk_cache.h"
#include "lite/core/weight_cache.h"
#include "lite/runtime/plan.h"
#include "model_parser/program_store.h"
#include "oarlock/delegate_params.h"
#include "oarlock/model_file.h"

namespace oarlock {

class ProgramCache final : public parser::ProgramStore {
 public:
  explicit ProgramCache(const DiskCache& disk) : disk_(disk) {}

  std::optional<parser::Bytes> Find(std::string_view key) const override;
  void Store(std::string_view key, parser::ByteSpan program) const override;

 private:
  const DiskCache& disk_;
};

struct OptimizedModel {
  runtime::OptimizedGraph optimized;
  std::vector<ConstantPtr> initial_state;
};

class ModelCache {
 public:
  // It reads all the weights, unless `disk` has seen the model's files as they now are.
  ModelCache(std::shared_ptr<const DiskCache> disk, const ModelFile& model,
             const DelegateParams& params, const runtime::PlanOptions& plan_options);

  std::optional<OptimizedModel> FindGraph() const;
  void StoreGraph(const OptimizedModel& model) const;
  std::shared_ptr<WeightCache> NewWeightCache() const;

 private:
  std::shared_ptr<const DiskCache> disk_;
  ModelFile model_;
  std::string key_;
};

}  // namespace oarlock
