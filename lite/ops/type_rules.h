// The rules that tell, before any shape is known, each output's element type and rank.
//
// A rule claims only what holds whenever the kernel succeeds, so it need not check anything. It
// may leave any part unknown, at the price that no delegate takes the nodes that need that part.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ops {

using Dtype = std::optional<DataType>;
using Rank = std::optional<int>;
using Length = std::optional<int64_t>;

// Some ranks depend on dimensions: a squeeze keeps an axis whose dimension is not 1.
enum class Certainty : uint8_t {
  kCertain,  // Such a rank is unknown.
  kLikely,   // It is what PaddlePaddle would declare. For written files, never for running.
};

// What a type rule sees of its node. The outputs start unknown.
class TypeContext {
 public:
  TypeContext(ir::Graph& graph, const ir::Node& node, std::string_view main_slot,
              Certainty certainty)
      : graph_(graph), node_(node), main_slot_(main_slot), certainty_(certainty) {}

  const ir::Node& node() const { return node_; }
  bool Has(std::string_view slot) const { return node_.Input(slot) != ir::kNoValue; }
  // Nothing is known of an absent input.
  ir::Type Input(std::string_view slot) const { return graph_.TypeOf(node_.Input(slot)); }
  std::vector<ir::Type> Inputs(std::string_view slot) const;
  // The input that the op's row lists first.
  ir::Type main() const { return Input(main_slot_); }
  const Constant* ConstantInput(std::string_view slot) const {
    return graph_.ConstantOf(node_.Input(slot));
  }

  template <typename T>
  auto Attr(std::string_view name, AttrView<T> fallback) const {
    return node_.attrs.GetAttr<T>(name, fallback);
  }
  std::span<const int64_t> IntsAttr(std::string_view name) const {
    return Attr<std::vector<int64_t>>(name, {});
  }
  // The type that an attribute names; `fallback` if it is absent or negative.
  Dtype TypeAttr(std::string_view name, Dtype fallback) const;

  // How many values OpContext::IntsFrom() will give, and those values if they are constants.
  Length CountFrom(std::string_view tensor_slot, std::string_view list_slot,
                   std::string_view attr) const;
  std::optional<std::vector<int64_t>> IntsFrom(std::string_view tensor_slot,
                                               std::string_view list_slot,
                                               std::string_view attr) const;
  // The same for IntsArgument().
  Length ArgumentCount(std::string_view name) const;

  // `rank` where a likely one is wanted, and else unknown.
  Rank Likely(Rank rank) const { return certainty_ == Certainty::kLikely ? rank : std::nullopt; }
  // The type of an output whose shape goes through ResultShape(), which may turn [] into [1].
  ir::Type Result(Dtype dtype, Rank rank) const;

  void Output(std::string_view slot, const ir::Type& type);  // Each value in the slot.
  void Output(ir::Operand output, ir::Type type);
  void AllOutputs(const ir::Type& type);

 private:
  ir::Graph& graph_;
  const ir::Node& node_;
  std::string_view main_slot_;
  Certainty certainty_;
};

using TypeRule = void (*)(TypeContext&);

// Arithmetic in which an unknown operand gives an unknown result.
Rank RankPlus(Rank rank, Length more);
Rank LargerRank(Rank a, Rank b);
Dtype CommonDtype(Dtype a, Dtype b);
// The number of elements of a scalar or a vector.
Length ElementCount(const ir::Type& type);
// `type` with another element type, and as a tensor that is no array.
inline ir::Type WithDtype(const ir::Type& type, Dtype dtype) {
  return {dtype, type.rank, type.length};
}

// The commonest rules. Each gives all outputs one type, taken from the op's first input.
void SameShape(TypeContext& op);  // Its type and its shape.
void SameRank(TypeContext& op);   // Its type and its rank.
template <int kRank>
void OfRank(TypeContext& op) {
  op.AllOutputs({op.main().dtype, kRank});
}

}  // namespace oarlock::ops
