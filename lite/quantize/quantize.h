// Turning a float model into an int8 one, from samples of its inputs. docs/guide/quantize.md tells
// the method.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lite/convert/convert.h"
#include "lite/quantize/options.h"

namespace oarlock::quantize {

struct LayerReport {
  std::string name;  // Of its weight.
  std::string type;
  std::string_view form;       // "int8", "int8 weights" or "float".
  std::string_view why_float;  // Empty for the other forms.
  double share = 0;            // Of the arithmetic of the model's convolutions and products.
  // The error if only the layers on this one's input are quantised. Absent without a search.
  std::optional<double> error_alone;
};

struct Footprint {
  int64_t bytes = 0;        // As a .pdmodel and a .pdiparams.
  double milliseconds = 0;  // For the first sample.
};

struct Result {
  convert::Files files;
  Footprint before;
  Footprint after;
  int num_threads = 1;
  double error = 0;       // As Options::max_error counts it.
  double int8_share = 0;  // The sum of the shares of the layers whose form is "int8".
  std::vector<LayerReport> layers;
};

// Refuses a model that cannot be written for PaddlePaddle 2.6, or is quantised already. But for the
// times, the same arguments give the same result on one machine.
Result Quantize(const ModelFile& model, std::span<const Sample> samples, const Options& options);

}  // namespace oarlock::quantize
