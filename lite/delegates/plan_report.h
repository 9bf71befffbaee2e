// Who runs each node of a plan, and why each delegate that was asked declined it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lite/runtime/plan.h"

namespace oarlock::delegates {

struct DelegateUse {
  std::string name;
  int64_t nodes = 0;  // Those in regions too.
  int64_t partitions = 0;
};

// In the order in which the delegates were applied, even those that took nothing.
std::vector<DelegateUse> DelegateUses(const runtime::Plan& plan);

std::string PlanToText(const runtime::Plan& plan);
// One object in ASCII; docs/guide/delegates.md lists its fields.
std::string PlanToJson(const runtime::Plan& plan);

}  // namespace oarlock::delegates
