#include "lite/delegates/vulkan/shaders/shaders.h"

#include <algorithm>

namespace oarlock::vulkan {
namespace {

struct Compiled {
  std::string_view name;
  bool halves;
  std::span<const uint32_t> code;
};

// Defines kCompiled, an array of those.
#include "compiled_shaders.inc"

}  // namespace

std::span<const uint32_t> ShaderCode(std::string_view name, bool halves) {
  const auto is_wanted = [&](const Compiled& shader) {
    return shader.name == name && shader.halves == halves;
  };
  return std::ranges::find_if(kCompiled, is_wanted)->code;
}

}  // namespace oarlock::vulkan
