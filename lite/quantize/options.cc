#include "lite/quantize/options.h"

namespace oarlock::quantize {

Ranges ParseRanges(std::string_view name) {
  if (name == "least_error") return Ranges::kLeastError;
  if (name == "percentile") return Ranges::kPercentile;
  Fail(ErrorCode::kInvalidInput, "ranges is least_error or percentile, not \"{}\"", name);
}

}  // namespace oarlock::quantize
