// Reading a folder of samples for the quantiser. The Python package uses it too.
#pragma once

#include <string>
#include <vector>

#include "lite/quantize/options.h"
#include "oarlock/model.h"
#include "tools/cli/io/picture_options.h"

namespace oarlock::cli {

inline constexpr int kDefaultMaxSamples = 100;

struct Calibration {
  std::vector<quantize::Sample> samples;
  std::string steps;  // As SampleReader::DescribeSteps().
};

// Of more than `max_samples` files it takes that many, evenly spread.
Calibration ReadCalibration(const Model& model, const std::string& folder,
                            const PictureOptions& picture, int max_samples,
                            const quantize::Progress& progress);

}  // namespace oarlock::cli
