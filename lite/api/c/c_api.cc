#include "oarlock/c_api.h"

#include <algorithm>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "lite/api/named_options.h"
#include "lite/api/ports.h"
#include "model_parser/base/fail.h"
#include "model_parser/base/reserved.h"
#include "model_parser/platform/per_thread.h"
#include "oarlock/c_devices.h"
#include "oarlock/c_pictures.h"
#include "oarlock/devices.h"
#include "oarlock/oarlock.h"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct oarlock_options : oarlock::NamedOptions {};

struct oarlock_model {
  oarlock::Model model;
};

struct oarlock_session {
  explicit oarlock_session(oarlock::Session from)
      : session(std::move(from)), outputs(session.model().outputs().size()) {}

  oarlock::Session session;
  // These own the shapes that oarlock_session_output() points to.
  std::vector<std::optional<oarlock::TensorView>> outputs;
  // These are kept so that a repeated call allocates nothing.
  std::vector<oarlock::TensorView> inputs;
  std::vector<oarlock::PictureView> pictures;
};
// NOLINTEND(readability-identifier-naming)

namespace oarlock {
namespace {

static_assert(OARLOCK_STATUS_IO == static_cast<int>(ErrorCode::kIo) &&
              OARLOCK_STATUS_LIMIT == static_cast<int>(ErrorCode::kLimit));
static_assert(OARLOCK_DTYPE_BOOL == static_cast<int>(DataType::kBool) &&
              OARLOCK_DTYPE_FLOAT64 == static_cast<int>(DataType::kFloat64));
static_assert(OARLOCK_PIXELS_RGB == static_cast<int>(PixelFormat::kRgb) &&
              OARLOCK_PIXELS_NV12 == static_cast<int>(PixelFormat::kNv12));

struct Message {
  std::string text;
};
thread_local const char* last_message = "";

oarlock_status OutOfMemory() noexcept {
  last_message = "out of memory";
  return OARLOCK_STATUS_OUT_OF_MEMORY;
}

oarlock_status Report(oarlock_status status, const char* message) noexcept {
  try {
    last_message = platform::PerThread<Message>().text.assign(message).c_str();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
  return status;
}

// C had given the number after kLimit to another status before there was kCancelled.
oarlock_status StatusOf(ErrorCode code) {
  return code == ErrorCode::kCancelled ? OARLOCK_STATUS_CANCELLED
                                       : static_cast<oarlock_status>(code);
}

template <typename Work>
oarlock_status Guard(const Work& work) noexcept {
  try {
    work();
    return OARLOCK_STATUS_OK;
  } catch (const Error& error) {
    return Report(StatusOf(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::exception& error) {
    return Report(OARLOCK_STATUS_INTERNAL, error.what());
  } catch (...) {
    return Report(OARLOCK_STATUS_INTERNAL, "an unknown exception was thrown");
  }
}

template <typename T>
T* Required(T* pointer, const char* argument) {
  if (pointer == nullptr) Fail(ErrorCode::kInvalidInput, "the argument '{}' is NULL", argument);
  return pointer;
}

template <typename T>
std::span<const T> SpanOf(const T* first, size_t size, const char* argument) {
  return {size == 0 ? first : Required(first, argument), size};
}

template <typename Handle, typename Make>
oarlock_status Create(Handle** handle, const Make& make) {
  return Guard([&] {
    *Required(handle, "handle") = nullptr;
    *handle = new Handle{make()};
  });
}

const NamedOptions& OrDefaults(const oarlock_options* options) {
  static const NamedOptions kDefaults;
  return options != nullptr ? *options : kDefaults;
}

oarlock_port ToC(const Port& port) {
  return {.name = port.name.c_str(),
          .dtype = port.dtype ? static_cast<oarlock_dtype>(*port.dtype) : OARLOCK_DTYPE_UNKNOWN,
          .rank = port.shape ? static_cast<int32_t>(port.shape->size()) : -1,
          .shape = port.shape ? port.shape->data() : nullptr};
}

oarlock_device ToC(const Device& device) {
  oarlock_device told = {.memory_bytes = device.memory_bytes,
                         .is_usable = device.is_usable,
                         .is_software = device.is_software,
                         .is_default = device.is_default,
                         .has_float16 = device.has_float16};
  device.name.copy(told.name, sizeof(told.name) - 1);
  return told;
}

TensorView FromC(const oarlock_tensor& tensor) {
  if (tensor.dtype < OARLOCK_DTYPE_BOOL || tensor.dtype > OARLOCK_DTYPE_FLOAT64) {
    Fail(ErrorCode::kInvalidInput, "{} is not an oarlock_dtype", tensor.dtype);
  }
  if (tensor.rank < 0) Fail(ErrorCode::kInvalidInput, "a tensor has the rank {}", tensor.rank);
  const TensorView view(static_cast<DataType>(tensor.dtype), tensor.data,
                        SpanOf(tensor.shape, tensor.rank, "shape"),
                        SpanOf(tensor.lod, tensor.lod_size, "lod"));
  if (view.bytes().size() != tensor.byte_size) {
    Fail(ErrorCode::kInvalidInput, "{} elements of {} take {} bytes, but byte_size is {}",
         view.size(), view.dtype(), view.bytes().size(), tensor.byte_size);
  }
  return view;
}

PictureView FromC(const oarlock_picture& picture) {
  RequireNothingReserved(picture.reserved, "oarlock_picture");
  const auto& place = picture.place;
  return {.pixels = SpanOf(picture.pixels, picture.byte_size, "pixels"),
          .format = static_cast<PixelFormat>(picture.format),
          .width = picture.width,
          .height = picture.height,
          .stride = picture.stride,
          .place = {place.left, place.top, place.width, place.height},
          .chroma = SpanOf(picture.chroma, picture.chroma_byte_size, "chroma"),
          .chroma_stride = picture.chroma_stride,
          .full_range = picture.full_range != 0};
}

Preprocessing FromC(const oarlock_preprocessing& given) {
  RequireNothingReserved(given.reserved, "oarlock_preprocessing");
  Preprocessing how = {.width = given.width,
                       .height = given.height,
                       .channels = static_cast<PixelFormat>(given.channels),
                       .mean = std::to_array(given.mean),
                       .fill = std::to_array(given.fill)};
  if (std::ranges::any_of(given.std, [](double value) { return value != 0; })) {
    how.std = std::to_array(given.std);
  }
  return how;
}

}  // namespace
}  // namespace oarlock

using oarlock::Create;
using oarlock::Guard;
using oarlock::OrDefaults;
using oarlock::Required;

const char* oarlock_version() { return oarlock::Version(); }

const char* oarlock_last_error() { return oarlock::last_message; }

oarlock_status oarlock_list_devices(oarlock_device* devices, size_t capacity, size_t* count) {
  return Guard([&] {
    *Required(count, "count") = 0;
    if (capacity > 0) Required(devices, "devices");
    const std::vector<oarlock::Device> found = oarlock::ListDevices();
    for (size_t index = 0; index < std::min(capacity, found.size()); ++index) {
      devices[index] = oarlock::ToC(found[index]);
    }
    *count = found.size();
  });
}

oarlock_status oarlock_options_create(oarlock_options** options) {
  return Create(options, [] { return oarlock::NamedOptions(); });
}

oarlock_status oarlock_options_set(oarlock_options* options, const char* name, const char* value) {
  return Guard(
      [&] { Required(options, "options")->Set(Required(name, "name"), Required(value, "value")); });
}

void oarlock_options_destroy(oarlock_options* options) { delete options; }

oarlock_status oarlock_model_load(const char* path, const oarlock_options* options,
                                  oarlock_model** model) {
  return Create(model, [&] {
    const oarlock::NamedOptions& given = OrDefaults(options);
    return oarlock::Model::LoadCached(Required(path, "path"),
                                      {.limits = given.limits,
                                       .weights_path = given.weights_path,
                                       .copy = given.copy.value_or(false)},
                                      given.session.delegates);
  });
}

oarlock_status oarlock_model_from_bytes(const void* program, size_t program_size,
                                        const void* weights, size_t weights_size,
                                        const oarlock_options* options, oarlock_model** model) {
  return Create(model, [&] {
    const oarlock::NamedOptions& given = OrDefaults(options);
    return oarlock::Model::FromBytes(
        oarlock::SpanOf(static_cast<const std::byte*>(program), program_size, "program"),
        oarlock::SpanOf(static_cast<const std::byte*>(weights), weights_size, "weights"),
        given.copy.value_or(true) ? oarlock::Ownership::kCopy : oarlock::Ownership::kBorrow,
        given.limits);
  });
}

void oarlock_model_destroy(oarlock_model* model) { delete model; }

size_t oarlock_model_input_count(const oarlock_model* model) {
  return model != nullptr ? model->model.inputs().size() : 0;
}

size_t oarlock_model_output_count(const oarlock_model* model) {
  return model != nullptr ? model->model.outputs().size() : 0;
}

oarlock_status oarlock_model_input(const oarlock_model* model, size_t index, oarlock_port* port) {
  return Guard([&] {
    *Required(port, "port") =
        oarlock::ToC(oarlock::PortAt(Required(model, "model")->model.inputs(), "input", index));
  });
}

oarlock_status oarlock_model_output(const oarlock_model* model, size_t index, oarlock_port* port) {
  return Guard([&] {
    *Required(port, "port") =
        oarlock::ToC(oarlock::PortAt(Required(model, "model")->model.outputs(), "output", index));
  });
}

oarlock_status oarlock_session_create(const oarlock_model* model, const oarlock_options* options,
                                      oarlock_session** session) {
  return Create(session, [&] {
    return oarlock::Session(Required(model, "model")->model, OrDefaults(options).session);
  });
}

oarlock_status oarlock_session_clone(const oarlock_session* session, oarlock_session** clone) {
  return Create(clone, [&] { return Required(session, "session")->session.Clone(); });
}

void oarlock_session_destroy(oarlock_session* session) { delete session; }

int32_t oarlock_session_num_threads(const oarlock_session* session) {
  return session != nullptr ? session->session.num_threads() : 0;
}

oarlock_status oarlock_session_set_input(oarlock_session* session, const char* name,
                                         const oarlock_tensor* tensor) {
  return Guard([&] {
    Required(session, "session")
        ->session.SetInput(Required(name, "name"), oarlock::FromC(*Required(tensor, "tensor")));
  });
}

oarlock_status oarlock_session_set_pictures(oarlock_session* session, const char* name,
                                            const oarlock_picture* pictures, size_t count,
                                            const oarlock_preprocessing* how) {
  return Guard([&] {
    std::vector<oarlock::PictureView>& views = Required(session, "session")->pictures;
    views.clear();
    for (const oarlock_picture& picture : oarlock::SpanOf(pictures, count, "pictures")) {
      views.push_back(oarlock::FromC(picture));
    }
    oarlock::SetPictures(session->session, Required(name, "name"), views,
                         how != nullptr ? oarlock::FromC(*how) : oarlock::Preprocessing());
  });
}

oarlock_status oarlock_session_run(oarlock_session* session) {
  return Guard([&] { Required(session, "session")->session.Run(); });
}

oarlock_status oarlock_session_run_on(oarlock_session* session, const oarlock_tensor* inputs,
                                      size_t count) {
  return Guard([&] {
    std::vector<oarlock::TensorView>& views = Required(session, "session")->inputs;
    views.clear();
    for (const oarlock_tensor& input : oarlock::SpanOf(inputs, count, "inputs")) {
      views.push_back(oarlock::FromC(input));
    }
    session->session.RunOn(views);
  });
}

void oarlock_session_cancel(oarlock_session* session) {
  if (session != nullptr) session->session.Cancel();
}

oarlock_status oarlock_session_reset_state(oarlock_session* session) {
  return Guard([&] { Required(session, "session")->session.ResetState(); });
}

oarlock_status oarlock_session_shrink(oarlock_session* session) {
  return Guard([&] { Required(session, "session")->session.Shrink(); });
}

oarlock_status oarlock_session_output(oarlock_session* session, const char* name,
                                      oarlock_tensor* tensor) {
  return Guard([&] {
    const oarlock::Session& source = Required(session, "session")->session;
    const size_t index =
        oarlock::FindPort(source.model().outputs(), "output", Required(name, "name"));
    const oarlock::TensorView& view = session->outputs[index].emplace(source.Output(index));
    *Required(tensor, "tensor") = {.dtype = static_cast<oarlock_dtype>(view.dtype()),
                                   .rank = static_cast<int32_t>(view.shape().size()),
                                   .shape = view.shape().data(),
                                   .data = view.bytes().data(),
                                   .byte_size = view.bytes().size(),
                                   .lod = view.lod().data(),
                                   .lod_size = view.lod().size()};
  });
}
