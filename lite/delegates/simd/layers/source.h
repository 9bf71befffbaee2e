#pragma once

#include <vector>

#include "lite/delegates/simd/layers/view.h"

namespace oarlock::simd {

// Where a step finds a float32 value: in a stored tensor, after some nodes that only move elements.
// Those nodes never run. Each becomes a change of the view.
class Source {
 public:
  // `stored` is the value itself, or else its channels-last image.
  explicit Source(ir::ValueId stored, bool is_image = false);

  // The slot in which a node that moves elements has its data.
  static std::string_view DataSlot(const ir::Node& node) {
    return node.Is("slice") || node.Is("strided_slice") ? "Input" : "X";
  }

  // The source of the node's output number `output`, if this one is that of its data.
  void Append(const ir::Node& node, int64_t output = 0);
  void AppendPermutation(const Shape& order);

  // The step that calls this must have all of reads() among its inputs.
  View Read(runtime::KernelContext& op) const;
  std::vector<ir::ValueId> reads() const;

  ir::ValueId stored() const { return stored_; }
  size_t move_count() const { return moves_.size(); }
  // The value has as many elements as the stored tensor.
  bool KeepsSize() const;

 private:
  struct Move {
    enum Kind : uint8_t { kPermute, kReshape, kShuffle, kSlice, kPart, kExpand, kTile, kRepeat };
    Kind kind;
    Shape order;
    ir::Node node;
    int64_t output = 0;
  };

  static std::optional<Move::Kind> KindOf(const ir::Node& node);
  static void Apply(runtime::KernelContext& op, const Move& move, View& view);

  ir::ValueId stored_;
  std::vector<Move> moves_;
};

}  // namespace oarlock::simd
