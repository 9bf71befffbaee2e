#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lite/delegates/vulkan/device/device.h"
#include "lite/delegates/vulkan/shaders/shaders.h"

namespace oarlock::vulkan {

// The bindings of every shader; see tensors.glsl.
inline constexpr uint32_t kParamsBinding = 0;
inline constexpr uint32_t kResultBinding = 1;
inline constexpr uint32_t kOperandsBinding = 2;

// All the pipelines for one device and precision. None depends on a model or a shape, so nothing is
// compiled after the constructor. Any thread may call it.
class Pipelines {
 public:
  // The driver's compiled code is kept in `cache`, unless that is null.
  Pipelines(std::shared_ptr<Device> device, bool halves, const DiskCache* cache);
  // Those of an adapter, which all the sessions of the process share while one of them lasts.
  static std::shared_ptr<const Pipelines> Shared(const Adapter& adapter, bool halves,
                                                 const DiskCache* cache);

  Device& device() const { return *device_; }
  bool halves() const { return halves_; }
  std::span<const Tile> tiles() const { return tiles_; }
  VkPipeline at(int index) const { return pipelines_[index].get(); }
  VkDescriptorSetLayout set_layout() const { return set_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

 private:
  using Handle = Owned<VkPipeline, &Api::DestroyPipeline>;
  struct Recipe;

  void MakeLayouts();
  std::string CacheKey() const;
  std::vector<Recipe> Recipes() const;
  Handle Compile(const Recipe& recipe, VkPipelineCache cache) const;

  std::shared_ptr<Device> device_;
  bool halves_;
  std::vector<Tile> tiles_;
  Owned<VkDescriptorSetLayout, &Api::DestroyDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout, &Api::DestroyPipelineLayout> layout_;
  std::vector<Handle> pipelines_;
};

}  // namespace oarlock::vulkan
