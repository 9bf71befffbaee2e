// Ops that are a few lines of arithmetic. As graph ops they are fused and tuned like any other.
#include "lite/import/expansions/expansion.h"
#include "lite/ir/data_layout.h"

namespace oarlock::ir {
namespace {

// Beta Input + Alpha X Y
void AddProduct(Expansion& op) {
  const ValueId x = op.Input("X");
  const ValueId product = op.Scale(op.Product(x, op.Input("Y")), op.Take<double>("Alpha", 1));
  const ValueId addend = op.Scale(op.Input("Input"), op.Take<double>("Beta", 1));
  op.Give("Out", op.Binary("elementwise_add", product, addend));
}

void Linear(Expansion& op) {
  const ValueId x = op.Input("input");
  const ValueId y =
      op.Product(x, op.Input("weight"), false, op.Take<bool>("transpose_weight", false));
  const ValueId bias = op.OptionalInput("bias");
  op.Give("out", bias == kNoValue ? y : op.Binary("elementwise_add", y, bias));
}

// Paddle Inference's passes make it from fully connected layers that each end in a ReLU.
void RepeatedLinear(Expansion& op) {
  const std::vector<ValueId> weights = op.Inputs("W");
  const std::vector<ValueId> biases = op.Inputs("Bias");
  if (weights.size() != biases.size()) {
    Fail(ErrorCode::kInvalidModel, "it has {} weights and {} biases", weights.size(),
         biases.size());
  }
  ValueId x = op.Input("X");
  for (size_t layer = 0; layer < weights.size(); ++layer) {
    x = op.Emit("mul", {{"X", x}, {"Y", weights[layer]}});
    x = op.Unary("relu", op.Binary("elementwise_add", x, op.Reshape(biases[layer], {-1})));
  }
  op.Give("Out", x);
}

void AffineChannel(Expansion& op) {
  const DataLayout layout = LayoutOf(op.TakeAll({"data_layout"}), "data_layout");
  if (layout == DataLayout::kUnknown) Fail(ErrorCode::kUnsupported, "its data_layout is not known");
  const int64_t axis = layout == DataLayout::kChannelsLast ? -1 : 1;
  const ValueId x = op.Input("X");
  const ValueId y = op.Binary("elementwise_mul", x, op.Reshape(op.Input("Scale"), {-1}), axis);
  op.Give("Out", op.Binary("elementwise_add", y, op.Reshape(op.Input("Bias"), {-1}), axis));
}

// Only the shape of the members' sum is used.
void BroadcastTensors(Expansion& op) {
  const std::vector<ValueId> members = op.Inputs("X");
  ValueId sum = kNoValue;
  for (const ValueId member : members) {
    const ValueId reals = op.Cast(member, DataType::kFloat32);
    sum = sum == kNoValue ? reals : op.Binary("elementwise_add", sum, reals);
  }
  const ValueId shape = op.Emit("shape", {{"Input", sum}});
  for (const ValueId member : members) {
    op.Give("Out", op.Emit("expand_v2", {{"X", member}, {"Shape", shape}}));
  }
}

// As in Paddle Inference, nothing is dropped, whatever is_test says.
void Dropout(Expansion& op) {
  op.IgnoreInputs({"Seed"});
  const ValueId x = op.Input("X");
  const ValueId computed = op.OptionalInput("dropout_prob");
  const auto probability = op.Take<float>("dropout_prob", 0.5F);
  if (op.Take<std::string>("dropout_implementation", "") == "upscale_in_train") {
    op.Give("Out", x);
  } else if (computed == kNoValue) {
    op.Give("Out", op.Scale(x, 1 - probability));
  } else {
    op.Give("Out", op.Emit("scale", {{"X", x}, {"ScaleTensor", op.Scale(computed, -1, 1)}}));
  }
}

constexpr ExpansionRule kRules[] = {
    {"addmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"affine_channel", "reshape2 elementwise_mul elementwise_add", AffineChannel},
    {"baddbmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"broadcast_tensors", "cast elementwise_add shape expand_v2", BroadcastTensors},
    {"dropout", "scale", Dropout},
    {"fusion_repeated_fc_relu", "mul elementwise_add relu", RepeatedLinear},
    {"linear_v2", "matmul_v2 elementwise_add", Linear},
};

}  // namespace

std::span<const ExpansionRule> CompositeExpansions() { return kRules; }

}  // namespace oarlock::ir
