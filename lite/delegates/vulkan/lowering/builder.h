// Writes a Program, and knows nothing of graphs.
#pragma once

#include <cstring>
#include <limits>
#include <span>

#include "lite/delegates/vulkan/lowering/program.h"
#include "lite/delegates/vulkan/lowering/view.h"

namespace oarlock::vulkan {

// What the lowering needs to know of a device.
struct Target {
  bool halves;
  int units;  // See Adapter.
  std::span<const Tile> tiles;
  // Tests and tuning name a tile, which then takes every product that it can, and a number of
  // parts.
  int favoured_tile = -1;
  int favoured_parts = 0;
};

// A dispatch that has no result yet, and so may still take post-ops.
struct Work {
  struct Operand {
    View view;
    // If it is absent, the view has the work's shape and is read at the result's coordinates.
    std::optional<Place> place;
  };

  template <typename Own>
  void SetParams(const Own& params) {
    static_assert(sizeof(params) <= sizeof(own));
    std::memcpy(own.data(), &params, sizeof(params));
  }

  int pipeline;
  std::string_view name;
  Shape shape;
  Shape order;              // Of the result's axes in memory, unless it is given a place.
  Coordinates coordinates;  // Four. The elementwise shader's are chosen when it has its result.
  std::vector<Operand> operands;
  int64_t group_count = 0;        // With 0, there is a thread for each vector.
  bool has_whole_vectors = true;  // The shader's lanes start at multiples of four.
  decltype(Params::own) own{};
  std::vector<PostOp> post_ops;
  std::vector<int> nodes;
};

inline constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// A post-op whose second value is a number.
inline PostOp WithNumber(int kind, float number) { return {kind, kNumberA, number}; }

// Shaders count in 32 bits. A number that would leave them no room is a DeviceFailure.
int Narrow(int64_t value);

inline int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t WholeVectors(int64_t count) { return DivideUp(count, 4) * 4; }

class Builder {
 public:
  explicit Builder(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }
  Program& program() { return program_; }

  // The view of each of these is dense. Unless it is wide, it holds the target's narrowest floats.
  View NewTensor(const Shape& shape, const Shape& order, bool is_wide = false);
  View AddInput(const Shape& shape);
  View AddTable(const Shape& shape, std::vector<float> elements);
  View AddWeights(WeightKey key, const Shape& shape, bool is_wide,
                  std::function<std::vector<float>()> make);
  // These two make the elements a download.
  void AddOutput(const View& view);
  void AddOutput(Work work);

  // The view must fit the coordinates, of which there are four or eight.
  Place PlaceOf(const View& view, const Coordinates& coordinates,
                bool has_whole_vectors = true) const;
  // Whether a shader may read the view with LoadPacked().
  bool IsPacked(const View& view, const Coordinates& coordinates) const;
  // The level that the work would get now.
  int LevelOf(const Work& work) const;

  // Work that so far only copies `view`.
  static Work Elementwise(const View& view, int parts = 1, int64_t part_stride = 0);
  // Adds post-ops that stay in one dispatch. Work that cannot take them is stored first, and is
  // replaced with a copy of its result.
  void Apply(Work& work, std::span<const PostOp> post_ops);
  void Apply(Work& work, PostOp post_op) { Apply(work, {&post_op, 1}); }
  // The same for one post-op whose second value is `operand`, broadcast to the work's shape.
  void Apply(Work& work, PostOp post_op, const View& operand);

  View Store(Work work, bool is_wide = false);
  void StoreIn(Work work, const View& result);
  // For a shader whose result does not have the work's shape.
  void Emit(const Work& work, int memory, const Place& result);

  View Copy(const View& view, const Shape& order) {
    return Store(Ordered(Elementwise(view), order));
  }
  // Copies only if it must.
  View Reshape(const View& view, const Shape& shape);
  View Fitted(const View& view, const Coordinates& coordinates);

 private:
  static Work Ordered(Work work, const Shape& order) {
    work.order = order;
    return work;
  }
  View Add(Memory memory, const Shape& shape, const Shape& order);

  Target target_;
  Program program_;
};

}  // namespace oarlock::vulkan
