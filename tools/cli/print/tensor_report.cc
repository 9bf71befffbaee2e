#include "tools/cli/print/tensor_report.h"

#include <algorithm>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"

namespace oarlock::cli {

void PrintTensor(const std::string& name, const analysis::Array& array, const std::string& file,
                 const Console& console) {
  constexpr size_t kValuesShown = 8;
  console.Line(fmt::format("{}  {}{}{}", name, analysis::TypeOf(array.dtype, array.shape),
                           array.lod.empty() ? "" : "  lod " + analysis::FormatShape(array.lod),
                           file.empty() ? "" : "  -> " + file),
               Style::kBold);
  if (!file.empty() || array.bytes.empty()) return;
  const analysis::Statistics statistics = analysis::Measure(array);
  if (statistics.finite > 1) {
    console.Print("  min {:.6g}  max {:.6g}  mean {:.6g}", statistics.min, statistics.max,
                  statistics.mean);
  }
  if (!statistics.Faults().empty()) console.Line("  " + statistics.Faults(), Style::kRed);
  const std::vector<double> values = analysis::ToDoubles(array);
  std::string line;
  for (size_t i = 0; i < std::min(values.size(), kValuesShown); ++i) {
    line += fmt::format(" {:.{}g}", values[i], ops::IsReal(array.dtype) ? 6 : 17);
  }
  console.Print(" {}{}", line, values.size() > kValuesShown ? " ..." : "");
}

Json TensorToJson(const std::string& name, const analysis::Array& array, const std::string& file) {
  const analysis::Statistics statistics = analysis::Measure(array);
  Json json = Json::Object({{"name", name},
                            {"dtype", NameOf(array.dtype)},
                            {"shape", Json::Array(array.shape)},
                            {"lod", Json::Array(array.lod)},
                            {"nan", statistics.nans},
                            {"inf", statistics.infinities}});
  if (statistics.finite > 0) {
    json.Set("min", statistics.min);
    json.Set("max", statistics.max);
    json.Set("mean", statistics.mean);
  }
  if (!file.empty()) json.Set("file", file);
  return json;
}

}  // namespace oarlock::cli
