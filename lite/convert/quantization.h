// Writing quantised layers with their int8 weights, for the target's integer kernels.
#pragma once

#include "lite/convert/op_writer.h"

namespace oarlock::convert {

// Gives each quantisation that a layer reads the one form that files have: a pair of nodes that
// multiply and divide by the same number. All others become float arithmetic. It takes a planned
// graph that kept its levels.
void PairQuantizers(ir::Graph& graph);

// For the nodes of a model's body, in order. The graph and the writer must outlive it.
class QuantizedOps {
 public:
  QuantizedOps(const ir::Graph& graph, OpWriter& writer)
      : graph_(graph), uses_(graph), writer_(writer) {}

  // Returns true if that was all. Otherwise `op`, which it may have changed, is still to be
  // lowered.
  bool Write(const ir::Node& node, Draft& op);

 private:
  struct Levels {
    std::string variable;
    float step;
  };

  bool WriteQuantize(const ir::Node& node, const Draft& op);
  bool WriteDequantize(const ir::Node& node, const Draft& op);
  void WriteLinear(const std::string& type, const std::string& x, const std::string& y,
                   const std::vector<float>& ranges, int axis, int round_type = 0);
  void WriteCalib(std::string_view alias, const std::string& x, const std::string& y, float step);

  bool IsPlainProduct(const ir::Node& node) const;
  bool HasInt8Kernel(const ir::Node& node) const;
  int RowAxes(const Draft& product) const;
  void WriteInt8Product(const Draft& op, const std::vector<float>& scales);
  void BecomeOlderOp(Draft& op);

  const ir::Graph& graph_;
  const ir::Uses uses_;
  OpWriter& writer_;
  std::map<std::string, Levels> levels_;  // By the variable that they are dequantised to.
};

}  // namespace oarlock::convert
