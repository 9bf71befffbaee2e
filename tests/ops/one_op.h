// Runs one reference kernel through the executor, for what PaddlePaddle cannot be asked.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lite/ir/graph.h"
#include "lite/runtime/executor.h"

namespace oarlock::testing {

const std::shared_ptr<ir::Context>& SharedContext();

// Attribute values. A Shape stands for a list of integers.
struct AnyAttribute {
  // NOLINTBEGIN(google-explicit-constructor)
  AnyAttribute(bool value);
  AnyAttribute(int value);
  AnyAttribute(double value);
  AnyAttribute(const char* value);
  AnyAttribute(const Shape& values);
  AnyAttribute(ir::Attribute value) : attribute(value) {}  // Of SharedContext().
  // NOLINTEND(google-explicit-constructor)
  ir::Attribute attribute;
};

struct OpCall {
  std::string_view type;
  std::vector<std::pair<std::string_view, ConstantPtr>> inputs;  // Fed, not folded.
  std::vector<std::pair<std::string_view, AnyAttribute>> attrs = {};
  std::vector<std::string_view> outputs = {"Out"};
  std::vector<std::vector<int64_t>> lods = {};  // Of the first inputs, if any has one.
};

class OneOp {
 public:
  explicit OneOp(const OpCall& call, const Limits& limits = {});
  void Run() { executor_.Run(); }
  // Runs, and gives the outputs as "int32 [2]: 1 2", with "; " between them.
  std::string Results();

 private:
  runtime::Plan plan_;
  ThreadPool pool_{1};
  runtime::Executor executor_;
};

// A tensor that holds `values`, or else 0, 1, 2 and so on.
ConstantPtr Make(DataType dtype, const Shape& shape, std::vector<double> values = {});
inline ConstantPtr Reals(const Shape& shape, std::vector<double> values = {}) {
  return Make(DataType::kFloat32, shape, std::move(values));
}
// A vector of int64.
ConstantPtr Longs(const std::vector<int64_t>& values);

}  // namespace oarlock::testing
