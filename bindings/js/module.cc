// What package/native.js calls. An instance of the module holds one model. Each function returns
// JSON, which lasts until the next call: {"value": ...}, or {"code": ..., "message": ...}.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "bindings/js/predict.h"
#include "lite/api/named_options.h"
#include "oarlock/pictures.h"
#include "tools/cli/print/op_listing.h"
#include "tools/cli/print/summary.h"

namespace oarlock::js {
namespace {

using cli::Json;

struct State {
  // It is made at the first run, since a model that cannot run can still be inspected.
  Session& session() {
    if (!made_session) made_session.emplace(model.value(), options.session);
    return *made_session;
  }

  NamedOptions options;
  std::optional<Model> model;
  std::optional<Session> made_session;
  std::vector<FlagValue> flags;  // For the next prediction.
  cli::Picture drawing;
  std::string answer;
};

State& TheState() {
  static State state;
  return state;
}

std::string_view NameOf(ErrorCode code) {
  constexpr std::array<std::string_view, 6> kNames = {
      "io", "invalid_model", "invalid_input", "unsupported", "limit", "cancelled"};
  return kNames.at(static_cast<size_t>(code) - 1);
}

template <typename Work>
const char* Answer(const Work& work) {
  State& state = TheState();
  const auto fail = [&](std::string_view code, std::string_view message) {
    state.answer = Json::Object({{"code", code}, {"message", message}}).Dump();
  };
  try {
    state.answer = Json::Object({{"value", work(state)}}).Dump();
  } catch (const Error& error) {
    fail(NameOf(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    fail("out_of_memory", "out of memory");
  } catch (const std::exception& error) {
    fail("internal", error.what());
  }
  return state.answer.c_str();
}

Json AddressOf(const void* bytes) { return reinterpret_cast<uintptr_t>(bytes); }

Json Load(State& state, const char* path) {
  // WebAssembly has no pages that stay unused, so reading lazily would save nothing.
  const Model& model =
      state.model.emplace(Model::Load(path, {.limits = state.options.limits, .copy = true}));
  size_t weight_bytes = 0;
  for (const ParamDesc& param : model.params()) weight_bytes += param.byte_size();
  return Json::Object({{"format", NameOf(model.format())},
                       {"producer", model.producer()},
                       {"inputs", cli::PortsToJson(model.inputs())},
                       {"outputs", cli::PortsToJson(model.outputs())},
                       {"weightBytes", weight_bytes},
                       {"unsupportedOps", Json::Array(model.UnsupportedOps())}});
}

Json Run(Session& session) {
  session.Run();
  Json list = Json::Array();
  for (size_t index = 0; const Port& port : session.model().outputs()) {
    const TensorView tensor = session.Output(index++);
    list.Add(Json::Object({{"name", port.name},
                           {"dtype", NameOf(tensor.dtype())},
                           {"shape", Json::Array(tensor.shape())},
                           {"lod", Json::Array(tensor.lod())},
                           {"address", AddressOf(tensor.bytes().data())},
                           {"size", tensor.bytes().size()}}));
  }
  return list;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are C names.
extern "C" {

const char* js_set_option(const char* name, const char* value) {
  return Answer([&](State& state) {
    state.options.Set(name, value);
    return Json();
  });
}

const char* js_load(const char* path) {
  return Answer([&](State& state) { return Load(state, path); });
}

const char* js_list_ops() {
  return Answer([](State& state) { return cli::OpsToJson(cli::ListOps(state.model.value())); });
}

const char* js_set_tensor(const char* name, const char* type_name, const void* data, size_t size,
                          const int64_t* shape, size_t shape_size, const int64_t* lod,
                          size_t lod_size) {
  return Answer([&](State& state) {
    const TensorView tensor(DataTypeNamed(type_name).value(), data,
                            {shape, shape_size / sizeof(int64_t)},
                            {lod, lod_size / sizeof(int64_t)});
    if (tensor.bytes().size() != size) {
      Fail(ErrorCode::kInvalidInput, "the shape of '{}' asks for {} elements, but it has {}", name,
           tensor.size(), size / SizeOf(tensor.dtype()));
    }
    state.session().SetInput(name, tensor);
    return Json();
  });
}

// `levels` holds four means and then four deviations.
const char* js_set_pixels(const char* name, const uint8_t* rgba, size_t size, int32_t width,
                          int32_t height, int32_t input_width, int32_t input_height,
                          PixelFormat channels, const double* levels, size_t /*levels_size*/) {
  return Answer([&](State& state) {
    const PictureView picture{{rgba, size}, PixelFormat::kRgba, width, height};
    Preprocessing how{input_width, input_height, channels};
    std::copy_n(levels, how.mean.size(), how.mean.begin());
    std::copy_n(levels + how.mean.size(), how.std.size(), how.std.begin());
    SetPictures(state.session(), name, {&picture, 1}, how);
    return Json();
  });
}

const char* js_run() {
  return Answer([](State& state) { return Run(state.session()); });
}

const char* js_set_flag(const char* name, const char* value) {
  return Answer([&](State& state) {
    state.flags.emplace_back(name, value);
    return Json();
  });
}

const char* js_predict() {
  return Answer([](State& state) {
    const std::vector<FlagValue> flags = std::exchange(state.flags, {});
    auto [findings, drawing] = Predict(state.session(), flags);
    state.drawing = std::move(drawing);
    if (!state.drawing.values.empty()) {
      findings.Set("drawing", Json::Object({{"width", state.drawing.size.width},
                                            {"height", state.drawing.size.height},
                                            {"address", AddressOf(state.drawing.values.data())}}));
    }
    return findings;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace oarlock::js
