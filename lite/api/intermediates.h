// Getting at a model's intermediate tensors.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/core/cancellation.h"
#include "oarlock/session.h"

namespace oarlock {

struct NamedArray {
  std::string name;
  analysis::Array array;
};

// Runs the model and returns the tensors whose names match. A name also stands for its later uses
// ("name#2"), and a tensor in a loop has its last value. A pattern that matches none is an Error.
std::vector<NamedArray> DumpTensors(const Model& model, const SessionOptions& options,
                                    std::span<const analysis::Array> inputs,
                                    std::span<const std::string> patterns,
                                    const Cancellation::Poll* poll = nullptr);

}  // namespace oarlock
