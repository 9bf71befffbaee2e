#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "lite/convert/convert.h"
#include "lite/convert/paddle_ops.h"
#include "lite/convert/value_types.h"
#include "model_parser/program_builder.h"

namespace oarlock::convert {

// An op on its way from the graph to the file: it names variables, but its attributes are the
// graph's.
struct Draft {
  // The first variable of a slot. A missing one is an Error.
  const std::string& Input(const std::string& slot) const;
  const std::string& Output(const std::string& slot) const;

  std::string type;
  build::Slots inputs;
  build::Slots outputs;
  ir::DictionaryAttribute attrs;
  // Paddle-Lite's own, which tell how the op is quantised. With enable_int8 it reads levels.
  std::map<std::string, build::Attr> lite_attrs;
};

// Declares variables and appends ops in the form that the target wants. What the target cannot take
// is an Error (kUnsupported), whose message continues the op's name: "with the input Bias".
class OpWriter {
 public:
  using Attrs = std::initializer_list<std::pair<std::string_view, ir::Attribute>>;

  OpWriter(Target target, ir::Context& context) : target_(target), context_(context) {}

  Target target() const { return target_; }
  bool is_lite() const { return target_ != Target::kPaddle; }
  ir::Context& context() const { return context_; }

  // These return the variable's name, which is `wish` if that is free.
  std::string AddInput(const std::string& wish, const ValueType& type);
  std::string AddVar(const std::string& wish, const std::optional<ValueType>& type,
                     VarKind kind = VarKind::kTensor);
  std::string AddWeight(const std::string& wish, const ConstantPtr& constant);

  const std::optional<ValueType>& FindType(const std::string& name) const;
  const ValueType& TypeOf(const std::string& name) const;  // An unknown one is an Error.
  ConstantPtr ConstantOf(const std::string& name) const;   // Null unless it is a weight.

  void Write(const Draft& op);
  // For Paddle-Lite's own ops, which PaddlePaddle does not define.
  void WriteAsIs(build::Op op) { program_.AddOp(std::move(op), block_); }
  // Writes an op whose one output, Out, is a new variable of the same type as its input X.
  std::string Apply(const std::string& type, const build::Slots& inputs, Attrs attrs = {});
  std::string Cast(const std::string& x, DataType dtype);
  void Assign(const std::string& from, const std::string& to);

  // Ops and variables go to a new block, until it is left. Returns its index.
  int32_t EnterBlock();
  void LeaveBlock();

  build::Program Finish(const std::vector<std::string>& outputs);

 private:
  struct Variable {
    std::optional<ValueType> type;
    ConstantPtr constant;
  };

  std::vector<int64_t> Dims(const Shape& shape) const;
  void CheckPort(const std::string& name) const;
  std::string Register(const std::string& wish, Variable variable);
  void WriteAttr(const Draft& draft, const AttrDefinition& definition, build::Op& op) const;

  Target target_;
  ir::Context& context_;
  build::Program program_;
  int32_t block_ = 0;
  std::map<std::string, Variable> variables_ = {{"", {}}, {"feed", {}}, {"fetch", {}}};
  std::map<ConstantPtr, std::string> weight_names_;
};

}  // namespace oarlock::convert
