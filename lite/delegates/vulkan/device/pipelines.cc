#include "lite/delegates/vulkan/device/pipelines.h"

#include <future>
#include <map>

#include "lite/delegates/vulkan/shaders/params.h"
#include "model_parser/platform/fork.h"

namespace oarlock::vulkan {
namespace {

constexpr std::string_view kAction = "compile the shaders";

constexpr Tile kPlainTiles[] = {
    {Tile::kGathering, 64, 32, 32, 256},   {Tile::kGathering, 128, 16, 16, 256},
    {Tile::kPacked, 128, 128, 16, 256, 2}, {Tile::kPacked, 64, 64, 16, 128},
    {Tile::kPacked, 64, 64, 32, 256},      {Tile::kPacked, 64, 32, 32, 256},
    {Tile::kPacked, 32, 32, 64, 256},      {Tile::kPacked, 128, 32, 16, 128},
    {Tile::kPacked, 128, 16, 16, 256},
};

// With no threads yet, since those follow from the size of a subgroup.
constexpr Tile kCooperativeTiles[] = {{Tile::kCooperative, 64, 64, 64},
                                      {Tile::kCooperative, 64, 64, 32},
                                      {Tile::kCooperative, 64, 32, 32},
                                      {Tile::kCooperative, 32, 32, 64},
                                      {Tile::kCooperative, 32, 32, 128}};

// As product_tiles.glsl and cooperative_product.comp lay them out.
int SharedBytes(const Tile& tile) {
  const bool is_cooperative = tile.kind == Tile::kCooperative;
  const int padding = is_cooperative ? 8 : 4;
  const int operands = tile.rows * (tile.depth + padding) + tile.depth * (tile.columns + padding);
  return is_cooperative ? 2 * operands + 4 * tile.rows * (tile.columns + 4) : 4 * operands;
}

std::vector<Tile> TilesFor(const Adapter& adapter, bool halves) {
  std::vector<Tile> tiles(std::begin(kPlainTiles), std::end(kPlainTiles));
  if (halves && adapter.summary.has_matrix_units) {
    std::erase_if(tiles, [](const Tile& tile) { return tile.kind == Tile::kPacked; });
    for (Tile tile : kCooperativeTiles) {
      tile.threads = static_cast<int>(4 * adapter.subgroup_size);
      tiles.push_back(tile);
    }
  }
  std::erase_if(tiles, [&](const Tile& tile) {
    return std::cmp_greater(SharedBytes(tile),
                            adapter.properties.limits.maxComputeSharedMemorySize);
  });
  return tiles;
}

}  // namespace

struct Pipelines::Recipe {
  std::string_view shader;
  std::vector<int> constants;  // By their constant_id.
  bool is_cooperative = false;
};

Pipelines::Pipelines(std::shared_ptr<Device> device, bool halves, const DiskCache* cache)
    : device_(std::move(device)), halves_(halves), tiles_(TilesFor(device_->adapter(), halves)) {
  const Api& api = device_->api();
  MakeLayouts();
  const std::optional<parser::Bytes> kept =
      cache != nullptr ? cache->Find(CacheKey()) : std::nullopt;
  VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  if (kept) {
    info.initialDataSize = kept->view.size();
    info.pInitialData = kept->view.data();
  }
  const Owned<VkPipelineCache, &Api::DestroyPipelineCache> compiled(
      *device_, api.CreatePipelineCache, info, kAction);
  // A driver takes up to a second for one pipeline, on one core.
  std::vector<std::future<Handle>> compiling;
  for (const Recipe& recipe : Recipes()) {
    compiling.push_back(std::async(std::launch::async | std::launch::deferred,
                                   [&, recipe] { return Compile(recipe, compiled.get()); }));
  }
  for (std::future<Handle>& pipeline : compiling) pipelines_.push_back(pipeline.get());

  if (cache == nullptr || kept) return;
  size_t size = 0;
  Check(api.GetPipelineCacheData(device_->handle(), compiled.get(), &size, nullptr), kAction);
  std::vector<std::byte> bytes(size);
  Check(api.GetPipelineCacheData(device_->handle(), compiled.get(), &size, bytes.data()), kAction);
  cache->Store(CacheKey(), std::span(bytes).first(size));
}

std::string Pipelines::CacheKey() const {
  const VkPhysicalDeviceProperties& device = device_->adapter().properties;
  std::string key = fmt::format("vulkan pipelines {} {} {} {} ", halves_, device.vendorID,
                                device.deviceID, device.driverVersion);
  for (const uint8_t byte : device.pipelineCacheUUID) key += fmt::format("{:02x}", byte);
  return key;
}

std::shared_ptr<const Pipelines> Pipelines::Shared(const Adapter& adapter, bool halves,
                                                   const DiskCache* cache) {
  struct Opened {
    std::weak_ptr<Device> device;
    std::array<std::weak_ptr<const Pipelines>, 2> by_precision;
  };
  struct Registry {
    std::mutex mutex;
    std::map<VkPhysicalDevice, Opened> opened;
  };
  // Never destroyed, since other threads may still make sessions while the process exits.
  static auto* const registry = new Registry;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(registry->mutex);
  Opened& opened = registry->opened[adapter.handle];
  std::shared_ptr<Device> device = opened.device.lock();
  if (device == nullptr || device->IsLost()) opened = {device = std::make_shared<Device>(adapter)};
  std::weak_ptr<const Pipelines>& known = opened.by_precision[halves ? 1 : 0];
  std::shared_ptr<const Pipelines> pipelines = known.lock();
  if (pipelines == nullptr) known = pipelines = std::make_shared<Pipelines>(device, halves, cache);
  return pipelines;
}

void Pipelines::MakeLayouts() {
  constexpr VkShaderStageFlags kStage = VK_SHADER_STAGE_COMPUTE_BIT;
  const std::array<VkDescriptorSetLayoutBinding, 3> bindings = {
      {{kParamsBinding, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, kStage},
       {kResultBinding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, kStage},
       {kOperandsBinding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kMostOperands, kStage}}};
  const VkDescriptorSetLayoutCreateInfo set{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = bindings.size(),
      .pBindings = bindings.data()};
  set_layout_ = {*device_, device_->api().CreateDescriptorSetLayout, set, kAction};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout_.get()};
  layout_ = {*device_, device_->api().CreatePipelineLayout, layout, kAction};
}

std::vector<Pipelines::Recipe> Pipelines::Recipes() const {
  // In the order of the enum Pipeline.
  std::vector<Recipe> recipes = {{"elementwise"},    {"depthwise"},   {"depthwise", {3}},
                                 {"depthwise", {5}}, {"pool"},        {"resize"},
                                 {"grid_sampler"},   {"reduce"},      {"normalize"},
                                 {"attention"},      {"thin_product"}};
  for (const Tile& tile : tiles_) {
    const bool is_cooperative = tile.kind == Tile::kCooperative;
    std::vector<int> constants = {tile.threads,
                                  tile.rows,
                                  tile.columns,
                                  tile.depth,
                                  tile.threads,
                                  tile.vectors,
                                  tile.kind == Tile::kGathering ? 1 : 0};
    const auto& matrix_sizes = device_->adapter().matrix_sizes;
    constants.insert(constants.end(), matrix_sizes.begin(), matrix_sizes.end());
    recipes.push_back(
        {is_cooperative ? "cooperative_product" : "product", constants, is_cooperative});
  }
  return recipes;
}

Pipelines::Handle Pipelines::Compile(const Recipe& recipe, VkPipelineCache cache) const {
  const Api& api = device_->api();
  const std::span<const uint32_t> code = ShaderCode(recipe.shader, halves_);
  const Owned<VkShaderModule, &Api::DestroyShaderModule> module(
      *device_, api.CreateShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = code.size_bytes(),
                               .pCode = code.data()},
      kAction);
  std::vector<VkSpecializationMapEntry> entries;
  for (uint32_t id = 0; id < recipe.constants.size(); ++id) {
    entries.push_back({id, id * uint32_t{sizeof(int)}, sizeof(int)});
  }
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       entries.size() * sizeof(int), recipe.constants.data()};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = &constants},
      .layout = layout()};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = device_->adapter().subgroup_size};
  if (recipe.is_cooperative) {
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    Chain(info.stage, subgroups);
  }
  ++device_->compiled_pipelines;
  const auto create = [&](VkDevice device, const auto* given, std::nullptr_t, VkPipeline* made) {
    return api.CreateComputePipelines(device, cache, 1, given, nullptr, made);
  };
  return {*device_, create, info, kAction};
}

}  // namespace oarlock::vulkan
