// Loading a model, describing it, and copying it to another process.
#include <nanobind/stl/complex.h>

#include "lite/api/named_options.h"
#include "model_parser/base/fail.h"
#include "model_parser/snapshot.h"
#include "python/src/interpreter.h"
#include "python/src/values.h"

namespace oarlock::python {
namespace {

using NamedLimits = std::vector<std::pair<std::string, int64_t>>;

nb::object ToPython(std::string_view text) { return ToText(text); }
nb::object ToPython(DataType dtype) { return ToPython(NameOf(dtype)); }
nb::object ToPython(const OpDesc& op);
nb::object ToPython(const VarDesc& var);
nb::object ToPython(const Port& port);

template <typename T>
  requires std::is_arithmetic_v<T> || std::is_same_v<T, Scalar>
nb::object ToPython(const T& number) {
  return nb::cast(number);
}

template <typename Range>
  requires(!std::is_convertible_v<Range, std::string_view>) && requires(Range r) { r.begin(); }
nb::object ToPython(const Range& range) {
  nb::list list;
  for (const auto& item : range) list.append(ToPython(item));
  return list;
}

template <typename T>
nb::object ToPython(const std::optional<T>& value) {
  return value ? ToPython(*value) : nb::none();
}

nb::dict SlotsToPython(DescRange<SlotDesc> slots) {
  nb::dict dict;
  for (const SlotDesc slot : slots) dict[ToPython(slot.name())] = ToPython(slot.arguments());
  return dict;
}

nb::object ToPython(const OpDesc& op) {
  nb::dict attrs;
  for (const AttrDesc attr : op.attrs()) {
    attrs[ToPython(attr.name())] = attr.Visit([](const auto& value) { return ToPython(value); });
  }
  return nb::make_tuple(ToPython(op.type()), SlotsToPython(op.inputs()),
                        SlotsToPython(op.outputs()), attrs);
}

nb::object ToPython(const VarDesc& var) {
  return nb::make_tuple(ToPython(var.name()), ToPython(var.dtype()), ToPython(var.shape()),
                        var.lod_level(), var.persistable());
}

nb::object ToPython(const Port& port) {
  return nb::make_tuple(ToPython(port.name), ToPython(port.dtype), ToPython(port.shape),
                        port.lod_level);
}

nb::list Blocks(const Model& model) {
  nb::list blocks;
  for (const BlockDesc& block : model.program().blocks()) {
    blocks.append(
        nb::make_tuple(ToPython(block.parent()), ToPython(block.ops()), ToPython(block.vars())));
  }
  return blocks;
}

nb::list Weights(const Model& model) {
  const nb::object owner = nb::find(model);
  nb::list weights;
  for (const ParamDesc& param : model.params()) {
    const nb::ndarray<nb::numpy, const uint8_t> bytes(param.bytes().data(), {param.bytes().size()},
                                                      owner);
    weights.append(nb::make_tuple(ToPython(param.name()), ToPython(param.dtype()),
                                  ToPython(param.shape()), bytes));
  }
  return weights;
}

Limits ToLimits(const NamedLimits& named) {
  Limits limits;
  for (const auto& [name, value] : named) {
    int64_t* limit = FindLimit(limits, name);
    if (limit == nullptr) Fail(ErrorCode::kInvalidInput, "there is no limit named '{}'", name);
    *limit = value;
  }
  return limits;
}

Model Load(const nb::bytes& path, const nb::bytes& weights_path, bool copy,
           const NamedLimits& limits, const Options& session_options) {
  const std::string program = ToString(path);
  const DelegateParams params = ToSessionOptions(session_options).delegates;
  const LoadOptions options{ToLimits(limits), ToString(weights_path), copy};
  const WithoutGil unlocked;
  return Model::LoadCached(program, options, params);
}

Model FromBytes(const FlatInput& program, const FlatInput& weights, const NamedLimits& limits) {
  const WithoutGil unlocked;
  return Model::FromBytes(BytesOf(program), BytesOf(weights), Ownership::kCopy, ToLimits(limits));
}

nb::object Snapshot(const Model& model) {
  std::vector<std::byte> snapshot;
  {
    const WithoutGil unlocked;
    snapshot = WriteSnapshot(model);
  }
  return ToFlatArray(std::move(snapshot));
}

Model FromSnapshot(const FlatInput& snapshot, const NamedLimits& limits) {
  const WithoutGil unlocked;
  return Model(ReadSnapshot(BytesOf(snapshot), ToLimits(limits)));
}

}  // namespace

void BindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load", Load)
      .def_static("from_bytes", FromBytes)
      .def_static("from_snapshot", FromSnapshot)
      .def("snapshot", Snapshot)
      .def("format", [](const Model& model) { return ToPython(NameOf(model.format())); })
      .def("producer", [](const Model& model) { return ToPython(model.producer()); })
      .def("inputs", [](const Model& model) { return ToPython(model.inputs()); })
      .def("outputs", [](const Model& model) { return ToPython(model.outputs()); })
      .def("unsupported_ops", [](const Model& model) { return ToPython(model.UnsupportedOps()); })
      .def("has_weights", [](const Model& model) { return model.has_weights(); })
      .def("blocks", Blocks)
      .def("weights", Weights);
}

}  // namespace oarlock::python
