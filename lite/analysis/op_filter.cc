#include "lite/analysis/op_filter.h"

#include <algorithm>

#include "model_parser/base/text.h"

namespace oarlock::analysis {

bool OpFilter::Accepts(OpDesc op) const {
  if (!types.empty() && !MatchesAny(types, op.type())) return false;
  for (const DescRange<SlotDesc>& slots : {op.inputs(), op.outputs()}) {
    for (const SlotDesc slot : slots) {
      for (const std::string_view name : slot.arguments()) {
        if (MatchesAny(names, name)) return true;
      }
    }
  }
  return names.empty();
}

}  // namespace oarlock::analysis
