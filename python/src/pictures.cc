#include "python/src/pictures.h"

#include "lite/pictures/batch.h"
#include "python/src/interpreter.h"

namespace oarlock::python {
namespace {

// The type's name, the shape and the bytes of the batch for an input that is declared so.
nb::tuple Preprocess(const PicturesInput& input, const std::optional<std::string>& type_name,
                     const std::optional<Integers>& declared_shape) {
  const Pictures given(input);
  const Port port = {.dtype = type_name ? DataTypeNamed(*type_name) : std::nullopt,
                     .shape = declared_shape};
  const auto batch = pictures::Batch::For(port, given.views, given.how);
  const Shape shape = batch.shape();
  const auto size = static_cast<size_t>(ByteSize(batch.dtype(), shape));
  void* bytes = ::operator new(size);
  const nb::capsule owner(bytes, [](void* own) noexcept { ::operator delete(own); });
  {
    const WithoutGil unlocked;
    batch.Write(bytes, nullptr);
  }
  return nb::make_tuple(ToText(NameOf(batch.dtype())), Integers(shape.begin(), shape.end()),
                        nb::ndarray<nb::numpy, uint8_t>(bytes, {size}, owner));
}

}  // namespace

Pictures::Pictures(const PicturesInput& input) {
  const auto& [pictures, format, full_range, preprocessing] = input;
  for (const auto& [memory, width, height, stride, place] : pictures) {
    views.push_back({.pixels = {memory.data(), memory.size()},
                     .format = static_cast<PixelFormat>(format),
                     .width = width,
                     .height = height,
                     .stride = stride,
                     .place = {place[0], place[1], place[2], place[3]},
                     .full_range = full_range});
  }
  const auto& [width, height, channels, mean, deviation, fill] = preprocessing;
  how = {width, height, static_cast<PixelFormat>(channels), mean, deviation, fill};
}

void BindPictures(nb::module_& module) {
  module.def("preprocess", Preprocess, nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace oarlock::python
