#include "tests/robustness/fuzz/unpack.h"

#include "model_parser/base/overloaded.h"

namespace oarlock::fuzz {
namespace {

using Strings = std::vector<std::string>;

build::Attr UnpackAttr(AttrDesc attr) {
  const AttrType type = attr.type();
  return attr.Visit(
      Overloaded{[&](int32_t value) {
                   return type == AttrType::kBlock ? build::Attr(build::BlockIndex{value}) : value;
                 },
                 [&](std::string_view value) {
                   const std::string text(value);
                   return type == AttrType::kVar ? build::Attr(build::VarName{text}) : text;
                 },
                 [&](DescRange<std::string_view> values) {
                   const Strings texts(values.begin(), values.end());
                   return type == AttrType::kVars ? build::Attr(build::VarNames{texts}) : texts;
                 },
                 [](DescRange<Scalar> values) {
                   return build::Attr(std::vector(values.begin(), values.end()));
                 },
                 [](Scalar value) { return build::Attr(build::ScalarValue{value}); },
                 []<typename T>(std::span<const T> values) {
                   return build::Attr(std::vector<T>(values.begin(), values.end()));
                 },
                 [](auto number) { return build::Attr(number); }});
}

build::Slots UnpackSlots(DescRange<SlotDesc> slots) {
  build::Slots copy;
  for (const SlotDesc slot : slots) {
    copy[std::string(slot.name())] = Strings(slot.arguments().begin(), slot.arguments().end());
  }
  return copy;
}

build::Block UnpackBlock(BlockDesc block) {
  build::Block copy{block.parent() ? static_cast<int32_t>(*block.parent()) : -1};
  for (const VarDesc var : block.vars()) {
    const auto shape = var.shape().value_or(std::span<const int64_t>());
    copy.vars.push_back({std::string(var.name()), var.dtype().value_or(DataType::kFloat32),
                         std::vector(shape.begin(), shape.end()), var.kind(), var.persistable(),
                         var.lod_level()});
  }
  for (const OpDesc op : block.ops()) {
    copy.ops.push_back(
        {std::string(op.type()), UnpackSlots(op.inputs()), UnpackSlots(op.outputs())});
    for (const AttrDesc attr : op.attrs()) {
      copy.ops.back().attrs[std::string(attr.name())] = UnpackAttr(attr);
    }
  }
  return copy;
}

}  // namespace

build::Program Unpack(const ModelFile& model) {
  build::Program program{.blocks = {}, .version = model.program().version()};
  for (const BlockDesc block : model.program().blocks())
    program.blocks.push_back(UnpackBlock(block));
  for (const ParamDesc& param : model.params()) {
    program.weights[std::string(param.name())] = {param.dtype(),
                                                  {param.shape().begin(), param.shape().end()},
                                                  {param.bytes().begin(), param.bytes().end()}};
  }
  return program;
}

}  // namespace oarlock::fuzz
