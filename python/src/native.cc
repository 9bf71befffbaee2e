// The private half of the Python package. It trades in tuples and flat bytes; the classes that
// users see, and all that concerns NumPy's types, are in Python.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "lite/api/named_options.h"
#include "lite/api/session_access.h"
#include "model_parser/base/fail.h"
#include "oarlock/oarlock.h"
#include "python/src/interpreter.h"
#include "python/src/shared_session.h"

namespace nb = nanobind;

namespace oarlock {
namespace {

using python::SharedSession;
using python::WithoutGil;

using Integers = std::vector<int64_t>;
using NamedLimits = std::vector<std::pair<std::string, int64_t>>;
using FlatInput = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
// The type's name, the shape, the LoD and the bytes.
using Input = std::tuple<std::string, Integers, Integers, FlatInput>;

// A model's text need not be UTF-8. As with file names, other bytes become lone surrogates.
nb::object ToPython(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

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
           const NamedLimits& limits) {
  const std::string program(path.c_str(), path.size());
  const LoadOptions options{ToLimits(limits), {weights_path.c_str(), weights_path.size()}, copy};
  const WithoutGil unlocked;
  return Model::Load(program, options);
}

std::span<const std::byte> BytesOf(const FlatInput& array) {
  return std::as_bytes(std::span(array.data(), array.size()));
}

Model FromBytes(const FlatInput& program, const FlatInput& weights, const NamedLimits& limits) {
  const WithoutGil unlocked;
  return Model::FromBytes(BytesOf(program), BytesOf(weights), Ownership::kCopy, ToLimits(limits));
}

TensorView ViewOf(const Input& input, const Port& port) {
  const auto& [type_name, shape, lod, bytes] = input;
  try {
    const std::optional<DataType> dtype = DataTypeNamed(type_name);
    if (!dtype) Fail(ErrorCode::kInvalidInput, "a tensor cannot hold {}", type_name);
    const TensorView view(*dtype, bytes.data(), shape, lod);
    if (view.bytes().size() != bytes.size()) {
      Fail(ErrorCode::kInvalidInput, "its bytes do not fit its shape");
    }
    return view;
  } catch (const Error& error) {
    Fail(error.code(), "input '{}': {}", port.name, error.what());
  }
}

// An output that outlives the next run.
struct Output {
  explicit Output(const TensorView& view)
      : dtype(view.dtype()),
        shape(view.shape().begin(), view.shape().end()),
        lod(view.lod().begin(), view.lod().end()),
        size(view.bytes().size()),
        bytes(std::make_unique_for_overwrite<std::byte[]>(size)) {
    std::copy_n(view.bytes().begin(), size, bytes.get());
  }

  nb::object Release() {
    const nb::capsule owner(
        bytes.get(), [](void* memory) noexcept { delete[] static_cast<std::byte*>(memory); });
    const nb::ndarray<nb::numpy, uint8_t> array(bytes.release(), {size}, owner);
    return nb::make_tuple(ToPython(dtype), shape, lod, array);
  }

  DataType dtype;
  Integers shape;
  Integers lod;
  size_t size;
  std::unique_ptr<std::byte[]> bytes;
};

nb::list Run(SharedSession& shared, const std::vector<Input>& inputs, bool is_main_thread) {
  const Model& model = shared.session().model();
  const std::span<const Port> ports = model.inputs();
  if (inputs.size() != ports.size()) {
    Fail(ErrorCode::kInvalidInput, "the model takes {} inputs, not {}", ports.size(),
         inputs.size());
  }
  std::vector<Output> outputs;
  shared.InTurn(is_main_thread, [&](Session& session, const Cancellation::Poll& poll) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      session.SetInput(index, ViewOf(inputs[index], ports[index]));
    }
    SessionAccess::Run(session, nullptr, &poll);
    for (size_t index = 0; index < model.outputs().size(); ++index) {
      outputs.emplace_back(session.Output(index));
    }
  });
  nb::list results;
  for (Output& output : outputs) results.append(output.Release());
  return results;
}

template <void (Session::*kMethod)()>
void CallInTurn(SharedSession& shared, bool is_main_thread) {
  shared.InTurn(is_main_thread,
                [](Session& session, const auto& /*poll*/) { (session.*kMethod)(); });
}

void MakeSession(SharedSession* self, const Model& model, int num_threads, int64_t time_limit_ms,
                 int64_t seed,
                 const std::vector<std::pair<std::string, DelegateParams::Value>>& params) {
  SessionOptions options{.num_threads = num_threads, .time_limit_ms = time_limit_ms, .seed = seed};
  for (const auto& [name, value] : params) options.delegates.Set(name, value);
  const WithoutGil unlocked;
  new (self) SharedSession(Session(model, options));
}

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object by_code = nb::module_::import_("oarlock._errors").attr("BY_CODE");
    const nb::object type = by_code[nb::int_(static_cast<int>(error.code()))];
    PyErr_SetObject(type.ptr(), ToPython(error.what()).ptr());
  }
}

}  // namespace
}  // namespace oarlock

NB_MODULE(_native, module) {
  using oarlock::Model;
  using oarlock::Session;
  using oarlock::ToPython;
  using oarlock::python::SharedSession;

  // A daemon thread keeps its objects to the end, which is no leak.
  nb::set_leak_warnings(false);
  oarlock::python::WaitForThreadsAtExit();
  nb::register_exception_translator(oarlock::TranslateError);
  module.def("version", oarlock::Version);

  nb::class_<Model>(module, "Model")
      .def_static("load", oarlock::Load)
      .def_static("from_bytes", oarlock::FromBytes)
      .def("format", [](const Model& model) { return NameOf(model.format()); })
      .def("producer", [](const Model& model) { return ToPython(model.producer()); })
      .def("inputs", [](const Model& model) { return ToPython(model.inputs()); })
      .def("outputs", [](const Model& model) { return ToPython(model.outputs()); })
      .def("unsupported_ops", [](const Model& model) { return ToPython(model.UnsupportedOps()); })
      .def("has_weights", [](const Model& model) { return model.has_weights(); })
      .def("blocks", oarlock::Blocks)
      .def("weights", oarlock::Weights);

  nb::class_<SharedSession>(module, "Session")
      .def("__init__", oarlock::MakeSession)
      .def("clone",
           [](const SharedSession& self) { return new SharedSession(self.session().Clone()); })
      .def("num_threads", [](const SharedSession& self) { return self.session().num_threads(); })
      .def("run", oarlock::Run)
      .def("cancel", &SharedSession::Cancel)
      .def("reset_state", oarlock::CallInTurn<&Session::ResetState>)
      .def("shrink", oarlock::CallInTurn<&Session::Shrink>);
}
