#include "python/src/values.h"

#include "lite/api/arrays.h"
#include "lite/api/named_options.h"
#include "model_parser/base/fail.h"

namespace oarlock::python {

nb::object ToText(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

nb::object ToFlatArray(std::vector<std::byte> bytes) {
  using Bytes = std::vector<std::byte>;
  auto held = std::make_unique<Bytes>(std::move(bytes));
  const nb::capsule owner(held.get(), [](void* own) noexcept { delete static_cast<Bytes*>(own); });
  Bytes& owned = *held.release();
  return nb::cast(nb::ndarray<nb::numpy, uint8_t>(owned.data(), {owned.size()}, owner));
}

nb::object ToTensor(analysis::Array array) {
  return nb::make_tuple(ToText(NameOf(array.dtype)),
                        Integers(array.shape.begin(), array.shape.end()), array.lod,
                        ToFlatArray(std::move(array.bytes)));
}

TensorView ViewOf(const Input& input) {
  const auto& [type_name, shape, lod, bytes] = input;
  const std::optional<DataType> dtype = DataTypeNamed(type_name);
  if (!dtype) Fail(ErrorCode::kInvalidInput, "a tensor cannot hold {}", type_name);
  const TensorView view(*dtype, bytes.data(), shape, lod);
  if (view.bytes().size() != bytes.size()) {
    Fail(ErrorCode::kInvalidInput, "its bytes do not fit its shape");
  }
  return view;
}

std::vector<TensorView> ViewsOf(const std::vector<Input>& inputs, const Model& model) {
  const std::span<const Port> ports = model.inputs();
  if (inputs.size() != ports.size()) {
    Fail(ErrorCode::kInvalidInput, "the model takes {} inputs, not {}", ports.size(),
         inputs.size());
  }
  std::vector<TensorView> views;
  for (const Port& port : ports) {
    try {
      views.push_back(ViewOf(inputs[views.size()]));
    } catch (const Error& error) {
      Fail(error.code(), "input '{}': {}", port.name, error.what());
    }
  }
  return views;
}

std::vector<analysis::Array> CopiesOf(std::span<const TensorView> views) {
  std::vector<analysis::Array> arrays;
  for (const TensorView& view : views) arrays.push_back(CopyOf(view));
  return arrays;
}

SessionOptions ToSessionOptions(const Options& options) {
  NamedOptions named;
  for (const auto& [name, value] : options) {
    if (const auto* text = std::get_if<nb::bytes>(&value)) {
      named.SetForSession(name, ToString(*text));
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      named.SetForSession(name, *flag);
    } else {
      named.SetForSession(name, std::get<int64_t>(value));
    }
  }
  return named.session;
}

}  // namespace oarlock::python
