// The shaders that the build has compiled, and the ways in which pipelines specialise them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace oarlock::vulkan {

// The SPIR-V of NAME.comp, for tensors of float32 or of halves.
std::span<const uint32_t> ShaderCode(std::string_view name, bool halves);

// An index into the pipelines of a device. Those of the products' tiles follow the fixed ones.
enum Pipeline : uint8_t {
  kElementwise,
  kDepthwise,
  kDepthwise3x3,
  kDepthwise5x5,
  kPool,
  kResize,
  kGridSampler,
  kReduce,
  kNormalize,
  kAttention,
  kThinProduct,
  kFirstTile,
};

// The part of a product that one group of threads computes.
struct Tile {
  enum Kind : uint8_t {
    kPacked,
    kGathering,    // It reads the left operand one element at a time, and so takes any.
    kCooperative,  // It uses the matrix units. Its threads are four subgroups.
  };

  Kind kind;
  int rows;
  int columns;
  int depth;  // How many terms it holds in shared memory.
  int threads;
  int vectors = 1;  // That a thread has in each of its rows.
};

}  // namespace oarlock::vulkan
