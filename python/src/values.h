// What crosses between the module and Python: tuples, flat bytes and options. The classes that
// users see, and all that concerns NumPy's types, are in Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <span>
#include <string_view>

#include "lite/analysis/array.h"
#include "oarlock/session.h"

namespace oarlock::python {

namespace nb = nanobind;

using Integers = std::vector<int64_t>;
using FlatInput = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
// The type's name, the shape, the LoD and the bytes.
using Input = std::tuple<std::string, Integers, Integers, FlatInput>;
// Text comes as bytes, since a path need not be UTF-8.
using Options = std::vector<std::pair<std::string, std::variant<bool, int64_t, nb::bytes>>>;

// A model's text need not be UTF-8. As with file names, other bytes become lone surrogates.
nb::object ToText(std::string_view text);
inline std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline std::span<const std::byte> BytesOf(const FlatInput& array) {
  return std::as_bytes(std::span(array.data(), array.size()));
}
// A flat array that takes over the memory.
nb::object ToFlatArray(std::vector<std::byte> bytes);
// In the form of an Input.
nb::object ToTensor(analysis::Array array);

TensorView ViewOf(const Input& input);
// `inputs` has one for each of the model's, whose names the Errors give.
std::vector<TensorView> ViewsOf(const std::vector<Input>& inputs, const Model& model);
std::vector<analysis::Array> CopiesOf(std::span<const TensorView> views);

SessionOptions ToSessionOptions(const Options& options);

// Each adds its functions and classes to the module.
void BindModel(nb::module_& module);
void BindSession(nb::module_& module);
void BindAnalysis(nb::module_& module);
void BindQuantize(nb::module_& module);
void BindDlpack(nb::module_& module);
void BindDevices(nb::module_& module);

}  // namespace oarlock::python
