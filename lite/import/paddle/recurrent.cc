// The op `recurrent` runs a block once for each row of its inputs, and stacks the block's results.
// Paddle wrote it for StaticRNN, and up to 2.4 for nn.RNN. It becomes a `while`.
#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

ValueId RowCount(OpBuilder& op, ValueId x) {
  const Attribute first = op.context().Ints({0});
  const ValueId count =
      op.Emit("slice", {{"Input", op.Emit("shape", {{"Input", x}})}},
              {{"axes", first}, {"starts", first}, {"ends", op.context().Ints({1})}});
  return op.Cast(count, DataType::kInt64);
}

ValueId FlipRows(OpBuilder& op, ValueId x) {
  return op.Emit("flip", {{"X", x}}, {{"axis", op.context().Ints({0})}});
}

ValueId RowAt(OpBuilder& op, ValueId x, ValueId index) {
  return op.Emit("squeeze2", {{"X", op.Emit("gather", {{"X", x}, {"Index", index}})}},
                 {{"axes", op.context().Ints({0})}});
}

// Builds the loop. It carries the number of the turn, the states, and an array for each output.
class Recurrence {
 public:
  explicit Recurrence(OpImport& op)
      : op_(op),
        inputs_(op.desc.Input("inputs")),
        outputs_(op.desc.Output("outputs")),
        is_reversed_(op.Take<bool>("reverse", false)),
        region_(&op.scope) {
    if (op.Take<bool>("has_states", true)) {
      old_states_ = op.desc.GetAttr<std::vector<std::string>>("ex_states");
      new_states_ = op.desc.GetAttr<std::vector<std::string>>("states");
    }
  }

  void Import() {
    const BlockDesc body = BodyOf(op_);
    const DescRange<std::string_view> initial = op_.desc.Input("initial_states");
    if (old_states_.size() != new_states_.size() || old_states_.size() > initial.size()) {
      Fail(ErrorCode::kInvalidModel, "the op's lists of states differ in length");
    }
    const ValueId zero = op_.Reshape(op_.Fill(DataType::kInt64, 0), {1});
    const ValueId count = RowCount(op_, op_.Input("inputs"));
    for (const std::string_view name : inputs_) {
      op_.Assert(op_.Binary("equal", RowCount(op_, op_.Read(name)), count),
                 "the inputs differ in their number of steps");
    }
    loop_ = op_.graph().MakeNode("while", {{"Cond", op_.Binary("less_than", zero, count)}}, {});
    Carry("turn", zero);
    Carry("turns", count);
    for (size_t i = 0; i < old_states_.size(); ++i) {
      region_.Bind(old_states_[i], Carry(old_states_[i], op_.Read(initial[i])));
    }
    for (const std::string_view name : outputs_) Carry(name, op_.Emit("undefined", {}));
    ImportTurn(body);
    StackResults();
  }

 private:
  static constexpr size_t kCounters = 2;

  ValueId Carry(std::string_view name, ValueId first) {
    loop_.inputs.push_back({op_.context().Str("Loop"), first});
    loop_.outputs.push_back({op_.context().Str("Out"), op_.scope.AddValue(name)});
    return region_.graph.inputs.emplace_back(region_.AddValue(name));
  }

  ValueId Find(BlockDesc block, std::string_view name) {
    const ValueId value = region_.Find(block, name);
    if (value == kNoValue) Fail(ErrorCode::kInvalidModel, "no step writes {}", name);
    return value;
  }

  void ImportTurn(BlockDesc body) {
    const std::vector<ValueId> carried = region_.graph.inputs;
    const ValueId turn = carried[0];
    const ValueId count = carried[1];
    region_.origin = op_.scope.origin;
    OpBuilder steps(region_, op_.context().Dictionary({}));
    const ValueId next = steps.Scale(turn, 1, 1);
    const ValueId row = is_reversed_ ? steps.Binary("elementwise_sub", count, next) : turn;
    // Within the block, an input's name stands for one of its rows.
    std::map<std::string_view, ValueId> rows;
    for (const std::string_view name : inputs_) rows[name] = RowAt(steps, Find(body, name), row);
    for (const auto& [name, value] : rows) region_.Bind(name, value);
    region_.Import(body);

    region_.origin = op_.scope.origin;
    std::vector<ValueId> results = {steps.Binary("less_than", next, count), next, count};
    for (const std::string_view name : new_states_) results.push_back(Find(body, name));
    for (const std::string_view name : outputs_) {
      const ValueId array = carried[results.size() - 1];
      results.push_back(
          steps.Emit("write_to_array", {{"X", Find(body, name)}, {"I", turn}, {"Array", array}}));
    }
    steps.NameSteps("recurrent");
    region_.graph.outputs = std::move(results);
  }

  void StackResults() {
    for (const ValueId value : region_.captured) {
      loop_.inputs.push_back({op_.context().Str("X"), value});
    }
    loop_.regions.push_back(std::move(region_.graph));
    const std::vector<Operand> results(loop_.outputs.begin(), loop_.outputs.end());
    op_.scope.Add(std::move(loop_));
    for (size_t index = kCounters + old_states_.size(); const std::string_view name : outputs_) {
      const ValueId stacked = op_.Emit("tensor_array_to_tensor", {{"X", results[index++].value}},
                                       {{"use_stack", op_.context().Bool(true)}});
      op_.scope.Bind(name, is_reversed_ ? FlipRows(op_, stacked) : stacked);
    }
    op_.NameSteps("recurrent");
  }

  OpImport& op_;
  DescRange<std::string_view> inputs_;
  DescRange<std::string_view> outputs_;
  bool is_reversed_;
  DescRange<std::string_view> old_states_;  // The names under which a turn reads the states,
  DescRange<std::string_view> new_states_;  // and those under which it leaves them.
  Scope region_;
  Node loop_;
};

constexpr Rule kRules[] = {
    {"recurrent", "while gather write_to_array tensor_array_to_tensor",
     [](OpImport& op) { Recurrence(op).Import(); }},
    {"rnn_memory_helper", "assign",
     [](OpImport& op) {
       op.TakeAttribute("dtype");  // Only its gradient needs that.
       op.Keep("assign");
     }},
};

}  // namespace

std::span<const Rule> RecurrentRules() { return kRules; }

}  // namespace oarlock::ir
