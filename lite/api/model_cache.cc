#include "lite/api/model_cache.h"

#include <array>

#include "lite/core/log.h"
#include "lite/import/stored_graph.h"
#include "lite/runtime/delegate.h"
#include "model_parser/content_digest.h"

namespace oarlock {
namespace {

enum GraphPart : uint8_t { kGraph, kWeightBytes };

std::string ContentOf(const ModelFile& model, const DiskCache& disk) {
  const std::optional<Digest> stamps = StampDigest(model);
  if (!stamps) return ContentDigest(model).ToHex();
  const std::string key = "content of " + stamps->ToHex();
  if (const auto known = disk.Find(key)) return std::string(parser::AsText(known->view));
  std::string content = ContentDigest(model).ToHex();
  disk.Store(key, parser::AsBytes(content));
  return content;
}

}  // namespace

std::optional<parser::Bytes> ProgramCache::Find(std::string_view key) const {
  std::optional<parser::Bytes> program = disk_.Find(fmt::format("program of {}", key));
  if (program) Log(LogLevel::kInfo, "the program comes from the cache");
  return program;
}

void ProgramCache::Store(std::string_view key, parser::ByteSpan program) const {
  disk_.Store(fmt::format("program of {}", key), program);
}

ModelCache::ModelCache(std::shared_ptr<const DiskCache> disk, const ModelFile& model,
                       const DelegateParams& params, const runtime::PlanOptions& plan_options)
    : disk_(std::move(disk)), model_(model), key_(ContentOf(model, *disk_)) {
  key_ += DigestOf(std::as_bytes(std::span(&plan_options.limits, 1))).ToHex();
  for (const auto& delegate : plan_options.delegates) key_ += fmt::format(" {}", delegate->name());
  for (const DelegateParams::Entry& entry : params.entries()) {
    if (entry.name == "cache_dir" || entry.name == "cache_max_bytes") continue;
    const std::string value =
        std::visit([](const auto& held) { return fmt::format("{}", held); }, entry.value);
    key_ += fmt::format(" {} {} {}", entry.name, value.size(), value);
  }
}

std::optional<OptimizedModel> ModelCache::FindGraph() const {
  const std::shared_ptr<const DiskCache::Entry> entry = disk_->FindParts("graph of " + key_);
  if (entry == nullptr) return std::nullopt;
  const auto graph = entry->Find(kGraph);
  const auto weight_bytes = entry->Find(kWeightBytes);
  if (!graph || !weight_bytes) return std::nullopt;
  Log(LogLevel::kInfo, "the graph comes from the cache");
  ir::StatefulGraph restored = ir::RestoreGraph({*graph, entry}, model_);
  const auto total = parser::ByteReader(*weight_bytes, "a cached size").Read<int64_t>();
  return OptimizedModel{{std::move(restored.graph), total}, std::move(restored.initial_state)};
}

void ModelCache::StoreGraph(const OptimizedModel& model) const {
  const auto& [graph, weight_bytes, fallback] = model.optimized;
  if (fallback != nullptr) return;  // It needs the graph from before the passes.
  std::optional<std::vector<std::byte>> bytes;
  try {
    bytes = ir::StoreGraph(graph, model.initial_state);
  } catch (const Error&) {
    return;  // A constant cannot be computed, which is for the run that needs it to say.
  }
  if (!bytes) return;
  const std::array<DiskCache::Part, 2> parts = {
      {{kGraph, *bytes}, {kWeightBytes, std::as_bytes(std::span(&weight_bytes, 1))}}};
  disk_->StoreParts("graph of " + key_, parts);
}

std::shared_ptr<WeightCache> ModelCache::NewWeightCache() const {
  return std::make_shared<WeightCache>(disk_, "weights of " + key_);
}

}  // namespace oarlock
