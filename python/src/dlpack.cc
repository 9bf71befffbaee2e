// Viewing another library's tensor. NumPy can do this too, but not for bfloat16 or a bare capsule,
// and before version 2 its views are always read-only.
#include "python/src/values.h"

namespace oarlock::python {
namespace {

// Returns a NumPy array and whether its integers stand for bfloat16, or None.
template <typename... Access>
nb::object View(nb::handle tensor) {
  using Source = nb::ndarray<nb::device::cpu, Access...>;
  auto held = std::make_unique<Source>();
  if (!nb::try_cast(tensor, *held, /*convert=*/false)) return nb::none();
  const nb::capsule owner(held.get(), [](void* own) noexcept { delete static_cast<Source*>(own); });
  const Source& source = *held.release();

  constexpr nb::dlpack::dtype kBFloat16{static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat), 16,
                                        1};
  const bool is_bfloat16 = source.dtype() == kBFloat16;
  const std::vector<size_t> shape(source.shape_ptr(), source.shape_ptr() + source.ndim());
  const nb::ndarray<nb::numpy, Access...> view(
      source.data(), shape.size(), shape.data(), owner, source.stride_ptr(),
      is_bfloat16 ? nb::dtype<uint16_t>() : source.dtype());
  return nb::make_tuple(view, is_bfloat16);
}

}  // namespace

void BindDlpack(nb::module_& module) {
  module.def("view_dlpack", [](nb::handle tensor, bool writable) {
    return writable ? View<>(tensor) : View<nb::ro>(tensor);
  });
}

}  // namespace oarlock::python
