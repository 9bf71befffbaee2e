// What the device does in a run at one set of shapes. It holds no object of Vulkan's.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "lite/core/shape.h"
#include "lite/delegates/vulkan/shaders/params.h"
#include "lite/delegates/vulkan/shaders/shaders.h"

namespace oarlock::vulkan {

// Names one form of a weight, among all the programs of a partition.
using WeightKey = std::pair<const void*, int>;

struct Memory {
  enum Role : uint8_t {
    kComputed,
    kInput,
    kTable,    // It follows from the shapes, and is uploaded with the inputs.
    kWeights,  // It is uploaded once, and lies outside the arena.
  };

  int64_t bytes() const { return count * (is_wide ? 4 : 2); }

  Role role = kComputed;
  int64_t count = 0;    // Of elements.
  bool is_wide = true;  // It holds float32, and otherwise halves.
  WeightKey key;
  std::function<std::vector<float>()> make;  // The elements of a table or of weights.
  // The levels of the first and the last dispatch that write it, and of the last that uses it.
  int first_write = 0;
  int last_write = 0;
  int last_use = 0;
  int64_t offset = 0;  // In the arena.
};

struct Params {
  CommonParams common;
  alignas(16) std::array<std::byte, sizeof(ProductParams)> own;  // The largest of its kind.
};

struct Dispatch {
  int pipeline;
  // It waits only for dispatches of lower levels, so one barrier stands between two levels.
  int level;
  Params params;
  int result;  // Indices of memories.
  std::vector<int> operands;

  // For profiles.
  std::string_view name;
  std::vector<int> nodes;
  std::vector<Shape> input_shapes;
  Shape shape;
};

// Dense floats that go up to the device or come down from it.
struct Transfer {
  int memory = -1;  // There is none if `count` is 0.
  int64_t first = 0;
  int64_t count = 0;
};

struct Program {
  std::vector<Memory> memories;
  std::vector<Dispatch> dispatches;  // By their levels, once they are scheduled.
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
};

struct ArenaLayout {
  int64_t tables_end;
  int64_t size;
};

// Sorts the dispatches, and gives each memory but the weights its offset in the arena. The tables
// come first, from `start` on.
ArenaLayout Schedule(Program& program, int64_t start, int64_t alignment);

}  // namespace oarlock::vulkan
