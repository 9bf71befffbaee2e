// Functions of Paddle's API that are an op in its files, but only a few graph ops.
#include "lite/import/expansions/expansion.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

// The norm of all the elements.
ValueId Norm(Expansion& op, ValueId x, double order) {
  op.SetAttr("porder", op.context().Float(order));
  op.SetAttr("asvector", op.context().Bool(true));
  return op.Emit("p_norm", {{"X", x}}, op.TakeAll({"porder", "asvector", "scalar_as_vector"}));
}

ValueId Total(Expansion& op, std::string_view reduction, ValueId x) {
  op.SetAttr("reduce_all", op.context().Bool(true));
  return op.Emit(reduction, {{"X", x}}, op.TakeAll({"reduce_all", "scalar_as_vector"}));
}

void Distance(Expansion& op) {
  const ValueId x = op.Input("X");
  op.Give("Out", Norm(op, op.Binary("elementwise_sub", x, op.Input("Y")), op.Take<double>("p", 2)));
}

void SquaredNorm(Expansion& op) {
  op.Give("Out", op.Reshape(Total(op, "reduce_sum", op.Unary("square", op.Input("X"))), {1}));
}

void IdentityLoss(Expansion& op) {
  enum { kSum, kMean, kNone };
  const auto reduction = op.Take<int>("reduction", kMean);
  if (reduction < kSum || reduction > kNone)
    Fail(ErrorCode::kUnsupported, "with the reduction {}", reduction);
  const ValueId x = op.Input("X");
  op.TakeAttribute("scalar_as_vector");  // It has no bearing on kNone.
  op.Give("Out",
          reduction == kNone ? x : Total(op, reduction == kSum ? "reduce_sum" : "reduce_mean", x));
}

void MultiDot(Expansion& op) {
  ValueId product = op.Input("X");
  const std::vector<ValueId> factors = op.Inputs("X");
  for (const ValueId factor : std::span(factors).subspan(1)) product = op.Product(product, factor);
  op.Give("Out", product);
}

// Without Y, the two halves of the last axis of X are the gate and the value.
void SwiGlu(Expansion& op) {
  ValueId gate = op.Input("X");
  ValueId value = op.OptionalInput("Y");
  if (value == kNoValue) {
    const DictionaryAttribute halves =
        op.context().Dictionary({{"axis", op.context().Int(-1)}, {"num", op.context().Int(2)}});
    const std::vector<ValueId> parts =
        op.EmitSeveral(op.graph().MakeNode("split", {{"X", gate}}, {}, halves), "Out", 2);
    gate = parts[0];
    value = parts[1];
  }
  op.Give("Out", op.Binary("elementwise_mul", op.Unary("silu", gate), value));
}

// In inference the slope is the mean of those that training draws.
void RandomizedRelu(Expansion& op) {
  const double slope = (op.Take<double>("lower", 1.0 / 8) + op.Take<double>("upper", 1.0 / 3)) / 2;
  op.Give("Out",
          op.Emit("leaky_relu", {{"X", op.Input("X")}}, {{"alpha", op.context().Float(slope)}}));
}

void LogSpace(Expansion& op) {
  const DataType dtype = FromPaddleType(op.Take<int64_t>("dtype"));
  const ValueId exponents =
      op.Emit("linspace",
              {{"Start", op.Input("Start")}, {"Stop", op.Input("Stop")}, {"Num", op.Input("Num")}},
              {{"dtype", op.context().Int(ToPaddleType(DataType::kFloat64))}});
  const ValueId base = op.Cast(op.Input("Base"), DataType::kFloat64);
  op.Give("Out", op.Cast(op.Binary("elementwise_pow", base, exponents), dtype));
}

// As `range`, but the end is included. The last element is a whole number of steps from the start,
// and the new end lies half a step beyond it.
void ClosedRange(Expansion& op) {
  const auto read = [&](std::string_view slot) {
    return op.Cast(op.Input(slot), DataType::kFloat64);
  };
  const ValueId start = read("Start");
  const ValueId step = read("Step");
  const ValueId length = op.Binary("elementwise_sub", read("End"), start);
  const ValueId steps =
      op.Scale(op.Unary("floor", op.Binary("elementwise_div", length, step)), 1, 0.5);
  const ValueId end =
      op.Binary("elementwise_add", start, op.Binary("elementwise_mul", steps, step));
  const ValueId values = op.Emit("range", {{"Start", start}, {"End", end}, {"Step", step}});
  op.Give("Out", op.Cast(values, FromPaddleType(op.Take<int64_t>("dtype"))));
}

// Draws a tensor of the type and the shape of the input.
void DrawLike(Expansion& op, std::string_view type, std::string_view input,
              std::string_view output) {
  const ValueId x = op.Input(input);
  op.Give(output, op.Emit(type, {{"Like", x}}, op.TakeRest()));
}

// The message along each edge is a sum or a product of two rows.
ValueId Message(Expansion& op, ValueId x, ValueId y) {
  const std::string_view kind = op.Take<std::string>("message_op", "ADD");
  if (kind != "ADD" && kind != "MUL") Fail(ErrorCode::kUnsupported, "with the message_op {}", kind);
  return op.Emit("combine_rows", {{"X", x}, {"Y", y}},
                 {{"multiply", op.context().Bool(kind == "MUL")}});
}

ValueId RowsAt(Expansion& op, ValueId x, ValueId index) {
  return op.Emit("gather", {{"X", x}, {"Index", index}});
}

void SendWithEdges(Expansion& op) {
  const ValueId x = op.Input("X");
  const ValueId messages = Message(op, RowsAt(op, x, op.Input("Src_index")), op.Input("Y"));
  op.Give("Out", op.Emit("graph_send_recv",
                         {{"X", messages},
                          {"Dst_index", op.Input("Dst_index")},
                          {"Out_size", op.OptionalInput("Out_size")},
                          {"Nodes", x}},
                         op.TakeRest()));
}

void SendBetweenNodes(Expansion& op) {
  const ValueId sources = RowsAt(op, op.Input("x"), op.Input("src_index"));
  op.Give("out", Message(op, sources, RowsAt(op, op.Input("y"), op.Input("dst_index"))));
}

// Gives the one output of the op `type` that is of use, where the others are for training.
void Simplify(Expansion& op, std::string_view type, Graph::Operands inputs,
              std::string_view output) {
  op.Give(output, op.Emit(type, inputs, op.TakeRest(), output));
}

constexpr ExpansionRule kRules[] = {
    {"cross_entropy2", "cross_entropy",
     [](Expansion& op) {
       Simplify(op, "cross_entropy", {{"X", op.Input("X")}, {"Label", op.Input("Label")}}, "Y");
     }},
    {"dist", "elementwise_sub p_norm", Distance},
    {"eigvalsh", "eigh",
     [](Expansion& op) { Simplify(op, "eigh", {{"X", op.Input("X")}}, "Eigenvalues"); }},
    {"gaussian_inplace", "gaussian_random",
     [](Expansion& op) { DrawLike(op, "gaussian_random", "x", "out"); }},
    {"graph_send_ue_recv", "gather combine_rows graph_send_recv", SendWithEdges},
    {"graph_send_uv", "gather combine_rows", SendBetweenNodes},
    {"identity_loss", "reduce_sum reduce_mean", IdentityLoss},
    {"l1_norm", "p_norm", [](Expansion& op) { op.Give("Out", Norm(op, op.Input("X"), 1)); }},
    {"logspace", "linspace elementwise_pow cast", LogSpace},
    {"multi_dot", "matmul_v2", MultiDot},
    {"range_v2", "cast floor range", ClosedRange},
    {"rrelu", "leaky_relu", RandomizedRelu},
    {"squared_l2_norm", "square reduce_sum reshape2", SquaredNorm},
    {"swiglu", "split silu elementwise_mul", SwiGlu},
    {"uniform_random_inplace", "uniform_random",
     [](Expansion& op) { DrawLike(op, "uniform_random", "X", "Out"); }},
};

}  // namespace

std::span<const ExpansionRule> FunctionExpansions() { return kRules; }

}  // namespace oarlock::ir
