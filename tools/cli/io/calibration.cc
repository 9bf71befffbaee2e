#include "tools/cli/io/calibration.h"

#include <algorithm>

#include "lite/api/arrays.h"
#include "lite/import/import.h"
#include "tools/cli/io/samples.h"

namespace oarlock::cli {

Calibration ReadCalibration(const Model& model, const std::string& folder,
                            const PictureOptions& picture, int max_samples,
                            const quantize::Progress& progress) {
  const std::vector<std::string> paths = ListSamples(folder);
  const SampleReader reader(model, InputsOf(model, ir::Import(model)), picture);
  Calibration calibration;
  const int64_t count = std::min<int64_t>(max_samples, std::ssize(paths));
  for (int64_t i = 0; i < count; ++i) {
    progress("reading the samples", i, count);
    const std::string& path = paths[i * std::ssize(paths) / count];
    calibration.samples.push_back({path, reader.Read(path)});
  }
  calibration.steps = reader.DescribeSteps();
  return calibration;
}

}  // namespace oarlock::cli
