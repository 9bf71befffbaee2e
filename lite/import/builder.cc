#include "lite/import/builder.h"

#include <algorithm>

#include "lite/import/expansions/expansion.h"
#include "lite/import/unread_attributes.h"
#include "model_parser/param_parts.h"

namespace oarlock::ir {
namespace {

struct AttributeImporter {
  Attribute operator()(bool value) const { return context.Bool(value); }
  Attribute operator()(int32_t value) const { return context.Int(value); }
  Attribute operator()(int64_t value) const { return context.Int(value); }
  Attribute operator()(float value) const { return context.Float(value); }
  Attribute operator()(double value) const { return context.Float(value); }
  Attribute operator()(std::string_view value) const { return context.Str(value); }
  Attribute operator()(std::complex<double> /*value*/) const { return {}; }
  Attribute operator()(const Scalar& value) const { return std::visit(*this, value); }

  template <typename T>
  Attribute operator()(std::span<const T> values) const {
    if constexpr (std::is_integral_v<T>) {
      return context.Ints(std::vector<int64_t>(values.begin(), values.end()));
    } else {
      return context.Floats(std::vector<double>(values.begin(), values.end()));
    }
  }

  Attribute operator()(DescRange<std::string_view> values) const {
    std::vector<Attribute> members;
    for (const std::string_view value : values) members.push_back(context.Str(value));
    return context.Array(members);
  }

  // Integers stay exact, unless a real number is among them.
  Attribute operator()(DescRange<Scalar> values) const {
    std::vector<int64_t> ints;
    std::vector<double> floats;
    for (const Scalar value : values) {
      if (std::holds_alternative<std::complex<double>>(value)) return {};
      if (const auto* real = std::get_if<double>(&value)) {
        floats.push_back(*real);
        continue;
      }
      const auto* flag = std::get_if<bool>(&value);
      ints.push_back(flag != nullptr ? int64_t{*flag} : std::get<int64_t>(value));
      floats.push_back(static_cast<double>(ints.back()));
    }
    if (ints.size() == floats.size()) return context.Ints(ints);
    return context.Floats(floats);
  }

  Context& context;
};

// The deleter of a weight's pointer, by which it is known again.
struct WeightOwner {
  void operator()(const Constant* /*constant*/) { constant.reset(); }

  ConstantPtr constant;
  const ParamDesc* param;
};

ConstantPtr MissingWeight(const ModelFile& file, std::optional<VarDesc> declared) {
  Shape shape;
  if (declared && declared->shape()) shape = Shape(*declared->shape());
  for (int64_t& dim : shape) dim = std::max<int64_t>(dim, 0);
  const DataType dtype = declared && declared->dtype() ? *declared->dtype() : DataType::kFloat32;
  return Constant::Lazy(dtype, shape, [file](void* /*destination*/) { file.RequireWeights(); });
}

}  // namespace

Attribute ImportAttribute(Context& context, AttrDesc attr) {
  return attr.Visit(AttributeImporter{context});
}

ConstantPtr ImportWeight(const ModelFile& file, std::string_view name,
                         std::optional<VarDesc> declared) {
  const ParamDesc* param = file.FindParam(name);
  if (param == nullptr) {
    if (!file.has_weights()) return MissingWeight(file, declared);
    Fail(ErrorCode::kInvalidModel, "the weights lack '{}'", name);
  }
  const auto read = [file, param](int64_t offset, int64_t size, void* destination) {
    CopyPart(*param, offset, size, destination);
    if (param->dtype() != DataType::kBool) return;
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(destination), size)) {
      byte = byte != 0 ? 1 : 0;
    }
  };
  const ConstantPtr constant = Constant::InParts(param->dtype(), Shape(param->shape()), read);
  return {constant.get(), WeightOwner{constant, param}};
}

const ParamDesc* ParamOf(const ConstantPtr& constant) {
  const auto* owner = std::get_deleter<WeightOwner>(constant);
  return owner != nullptr ? owner->param : nullptr;
}

std::string Builder::UniqueName(std::string_view name) {
  std::string unique(name);
  const int count = ++name_counts_[unique];
  if (count > 1) unique += fmt::format("#{}", count);
  return unique;
}

ValueId Builder::AddValue(std::string_view name, ConstantPtr constant) {
  return graph.AddValue(UniqueName(name), std::move(constant));
}

void Builder::Add(Node node) {
  const ExpansionRule* rule = FindExpansion(node.type.value());
  if (rule == nullptr) return AddGraphOp(std::move(node));
  Expansion op(*this, std::move(node));
  rule->apply(op);
  op.Finish();
}

void Builder::AddGraphOp(Node node) {
  node.attrs = CheckedAttributes(node, context());
  AddAsItIs(std::move(node));
}

void Builder::AddAsItIs(Node node) {
  node.origin = origin;
  graph.nodes.push_back(std::move(node));
}

ValueId Builder::Emit(std::string_view name, std::string_view type, Graph::Operands inputs,
                      Attrs attrs) {
  const ValueId out = AddValue(name);
  Add(graph.MakeNode(type, inputs, {{"Out", out}}, context().Dictionary(attrs)));
  return out;
}

ValueId Builder::RefuseArrayPort(std::string_view name) {
  const ValueId out = Emit(name, "undefined", {});
  graph.nodes.back().refusal = context().Str(
      fmt::format("'{}' is a list of tensors; stack or concatenate it in the model", name));
  return out;
}

}  // namespace oarlock::ir
