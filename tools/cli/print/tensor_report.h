#pragma once

#include <string>

#include "lite/analysis/array.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

// `file` is where the tensor was saved, or empty.
void PrintTensor(const std::string& name, const analysis::Array& array, const std::string& file,
                 const Console& console);
Json TensorToJson(const std::string& name, const analysis::Array& array, const std::string& file);

}  // namespace oarlock::cli
