// The single-assignment graph that every file format is imported to.
//
// Graph ops have the types, slots and attributes of PaddlePaddle 2.6's protobuf ops, under their
// newest names (reshape2, matmul_v2, bilinear_interp_v2), with these differences:
//  - conv2d stands for depthwise_conv2d too, and conv2d_transpose for its depthwise form. Both
//    take an optional Bias with one value for each output channel.
//  - Outputs that only training reads (XShape, SavedMean) are absent.
//  - `if` has the inputs Cond and X and two regions, then and else. Each region takes X and gives
//  Out.
//  - `while` has the inputs Cond, Loop and X and one region, which takes Loop and then X, and gives
//    the next Cond and then the next Loop. Out is the last Loop.
//  - `undefined` gives an empty tensor, which is also an empty tensor array: the value of a
//    variable that nothing has written yet.
//  - write_to_array takes the array's previous value as the input Array.
// A region sees nothing of the graph around it but its inputs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/constant.h"
#include "lite/ir/attribute.h"
#include "lite/ir/type.h"

namespace oarlock::ir {

// An index into Graph::values.
using ValueId = int32_t;
inline constexpr ValueId kNoValue = -1;

// Where a value's elements lie. Kernels on the processor can read only those of the host.
enum class MemorySpace : uint8_t { kHost, kDevice };

struct Value {
  // The file's variable name. Where the file reuses a name, later values end in "#2", "#3"...
  std::string name;
  ConstantPtr constant;  // Null unless this is a weight or was folded.
  Type type;             // As InferTypes() left it. Read it with Graph::TypeOf().
  // What the file declares, for a model's inputs. A custom op's outputs have the `dtype` too.
  std::optional<DataType> dtype;
  std::optional<Shape> shape;  // -1 stands for an open dimension.
  // Marks a delegate's NHWC copy of the NCHW value of the same name.
  bool channels_last = false;
  // Only a delegate's copy of the value of the same name lies on a device.
  MemorySpace space = MemorySpace::kHost;
  // As MarkShapeArithmetic() left it: the elements follow from shapes and constants alone.
  bool follows_from_shapes = false;
};

// One use or result. A slot that holds a list appears once for each member, in a row.
struct Operand {
  StrAttribute slot;
  ValueId value;
  friend bool operator==(const Operand&, const Operand&) = default;
};

// The op in the file that a node came from.
struct Origin {
  StrAttribute type;
  int32_t block = 0;
  int32_t op = -1;
};

struct Graph;

struct Node {
  StrAttribute type;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  DictionaryAttribute attrs;
  std::vector<Graph> regions;
  Origin origin;
  // If not null, why import could not understand the op. Such a node never runs.
  StrAttribute refusal;

  bool Is(std::string_view name) const { return type.value() == name; }
  // The type that the file gave the op, for messages; its own if it has no origin.
  std::string_view FileType() const { return (origin.type ? origin.type : type).value(); }
  // The first value of a slot, or kNoValue.
  ValueId Input(std::string_view slot) const;
  ValueId Output(std::string_view slot) const;
  std::span<const Operand> Inputs(std::string_view slot) const;
  std::span<const Operand> Outputs(std::string_view slot) const;
};

struct Graph {
  std::shared_ptr<Context> context;  // Shared with the regions.
  std::vector<Value> values;
  std::vector<Node> nodes;  // Each after those whose results it uses.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  ValueId AddValue(std::string name, ConstantPtr constant = nullptr);
  // Null if the value is not a constant or is kNoValue.
  const Constant* ConstantOf(ValueId value) const;
  // Nothing is known of kNoValue.
  Type TypeOf(ValueId value) const;

  // Erases the nodes whose flag is set.
  void EraseNodes(const std::vector<bool>& flags);

  using Operands = std::initializer_list<std::pair<std::string_view, ValueId>>;
  // Makes a node without adding it. Operands that are kNoValue are left out.
  Node MakeNode(std::string_view type, Operands node_inputs, Operands node_outputs,
                DictionaryAttribute attrs = {}) const;
};

// Who makes and who uses each value of a graph. It is stale once the graph changes.
struct Uses {
  explicit Uses(const Graph& graph);
  // The only node that uses `value`, once; -1 if there is none, or the value is also an output.
  int SoleUser(ValueId value) const;

  std::vector<int> producer;            // -1 for inputs and constants.
  std::vector<std::vector<int>> users;  // In order, once for each use.
  std::vector<bool> is_output;
};

// Whether the regions of an `if` or a `while` take and give what the node does.
bool RegionsFit(const Node& node);

// Names a node for messages: "conv2d (op 12, output conv2d_3.tmp_0)".
std::string Describe(const Node& node, std::span<const Value> values);

}  // namespace oarlock::ir
