// Quantising a model.
#include "lite/quantize/quantize.h"

#include <algorithm>

#include "lite/convert/save.h"
#include "model_parser/base/checks.h"
#include "python/src/interpreter.h"
#include "python/src/values.h"
#include "tools/cli/io/calibration.h"
#include "tools/cli/io/inputs.h"

namespace oarlock::python {
namespace {

// The command line's flags for pictures, with their values.
using PictureFlags = std::vector<std::pair<std::string, nb::bytes>>;
// max_error, ranges, percentile, equalize and num_threads.
using Settings = std::tuple<double, std::string, double, bool, int>;

cli::PictureOptions ToPictureOptions(const PictureFlags& given) {
  cli::PictureOptions options;
  std::vector<cli::Flag> flags;
  cli::AddPictureFlags(flags, options);
  for (const auto& [name, value] : given) {
    const auto flag = std::ranges::find(flags, "--" + name, &cli::Flag::name);
    if (flag == flags.end()) Fail(ErrorCode::kInvalidInput, "there is no option '{}'", name);
    parser::About(name, [&] { flag->set(ToString(value)); });
  }
  return options;
}

nb::object ToPython(const quantize::Result& result, std::span<const std::string> paths) {
  nb::list written;
  for (const std::string& path : paths) written.append(nb::bytes(path.data(), path.size()));
  nb::list layers;
  for (const quantize::LayerReport& layer : result.layers) {
    layers.append(nb::make_tuple(ToText(layer.name), ToText(layer.type), ToText(layer.form),
                                 ToText(layer.why_float), layer.share, layer.error_alone));
  }
  return nb::make_tuple(written, layers, result.error, result.int8_share, result.before.bytes,
                        result.after.bytes, result.before.milliseconds, result.after.milliseconds);
}

// The samples are `given`, or at most `max_samples` of those in `folder` if there is one.
nb::object Quantize(const Model& model, const std::vector<std::vector<Input>>& given,
                    const std::optional<nb::bytes>& folder, int max_samples,
                    const PictureFlags& picture_flags, const Settings& settings,
                    const nb::bytes& output, bool overwrite, const nb::callable& progress) {
  const auto& [max_error, ranges, percentile, equalize, num_threads] = settings;
  quantize::Options options{max_error, quantize::ParseRanges(ranges), percentile, equalize,
                            num_threads};
  const cli::PictureOptions picture = ToPictureOptions(picture_flags);
  const std::optional<std::string> folder_path =
      folder ? std::optional(ToString(*folder)) : std::nullopt;
  const auto paths = convert::OutputPaths(ToString(output), convert::Target::kPaddle);
  std::vector<quantize::Sample> samples;
  for (const std::vector<Input>& inputs : given) {
    samples.push_back({fmt::format("sample {}", samples.size()), CopiesOf(ViewsOf(inputs, model))});
  }
  quantize::Result result;
  {
    WithoutGil unlocked;
    // Calling Python also runs the handlers of signals, so that Ctrl-C ends the work.
    options.progress = [&](std::string_view stage, int64_t done, int64_t total) {
      unlocked.WithGil([&] { progress(ToText(stage), done, total); });
    };
    convert::RequireWritable(model, paths, overwrite, "overwrite=True");
    if (folder_path) {
      samples =
          cli::ReadCalibration(model, *folder_path, picture, max_samples, options.progress).samples;
    }
    result = quantize::Quantize(model, samples, options);
    convert::Save(result.files, paths, overwrite);
  }
  return ToPython(result, paths);
}

}  // namespace

void BindQuantize(nb::module_& module) {
  module.def("quantize", Quantize, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace oarlock::python
