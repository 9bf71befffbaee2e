// Naming a plan's steps as users know them: by the file's ops.
#pragma once

#include <span>
#include <string>

#include "lite/runtime/executor.h"
#include "lite/runtime/plan.h"

namespace oarlock::analysis {

// An observer that only wants results.
class ResultObserver : public runtime::Observer {
 public:
  void Before(const runtime::Plan& /*plan*/, const runtime::Step& /*step*/) override {}
};

// The op's index as model-inspect shows it: "12", or "1:3" in block 1. Empty if there is none.
std::string OpNumber(int64_t block, int64_t op);
std::string OpNumber(const ir::Node& node);

// Of the nodes whose work the step does, the first with a filter or matrix, or else the first.
const ir::Node& LeadNode(const runtime::Plan& plan, const runtime::Step& step);
// "conv2d+hard_swish"
std::string FusedTypes(const runtime::Plan& plan, const runtime::Step& step);
// The delegate's name, or "reference".
std::string RunnerOf(const runtime::Step& step);
// Of the step's first output. Empty if it has none.
std::string OutputName(const runtime::Plan& plan, const runtime::Step& step);

bool HasValues(const Tensor& tensor);

}  // namespace oarlock::analysis
