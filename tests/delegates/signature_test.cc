// The built-in delegates run what the reference kernels run, or decline it and say why.
#include <algorithm>

#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::testing {
namespace {

std::vector<std::string> Delegates() {
#ifdef OARLOCK_HAVE_XNNPACK
  return {"simd", "xnnpack"};
#else
  return {"simd"};
#endif
}

runtime::PlanOptions With(const std::string& delegate) {
  return OptionsFor(DelegateParams().Set("use_" + delegate, true));
}

// Empty if the delegate takes the graph's first node.
std::string ReasonOf(const Net& net, const std::string& delegate) {
  const runtime::Plan plan = runtime::BuildPlan(net.graph, With(delegate));
  const auto& declined = plan.assignments.front().declined;
  return declined.empty() ? "" : declined.front().reason;
}

ir::ValueId Doubles(Net& net, const Shape& shape) {
  std::vector<double> values(shape.size());
  for (double& value : values) value = net.Pick(1, 16) / 8.0;
  return net.graph.AddValue("doubles", Constant::Of(shape, values));
}

// The ops that AddNode() knows and the delegate takes.
std::vector<std::string_view> OpsOf(const std::string& delegate) {
  std::vector<std::string_view> types = {"conv2d",
                                         "conv2d_transpose",
                                         "batch_norm",
                                         "prelu",
                                         "concat",
                                         "elementwise_add",
                                         "elementwise_sub",
                                         "elementwise_mul",
                                         "elementwise_div",
                                         "elementwise_max",
                                         "elementwise_min",
                                         "matmul_v2",
                                         "mul",
                                         "pool2d",
                                         "nearest_interp_v2",
                                         "bilinear_interp_v2",
                                         "softmax",
                                         "sigmoid"};
  if (delegate == "simd") types.insert(types.end(), {"layer_norm", "transpose2", "reduce_mean"});
  return types;
}

// Adds a node that takes `x` of the shape [1, 2, 2, 2]. Its other inputs are float32 constants.
void AddNode(Net& net, std::string_view type, ir::ValueId x) {
  ir::Context& c = net.c;
  const ir::ValueId pair = net.Weights({2}, 1, 2);
  if (type.starts_with("conv2d")) {
    net.Op(type, {{"Input", x}, {"Filter", net.Weights({2, 2, 1, 1})}, {"Bias", pair}});
  } else if (type == "batch_norm") {
    net.Op(type, {{"X", x}, {"Scale", pair}, {"Bias", pair}, {"Mean", pair}, {"Variance", pair}});
  } else if (type == "layer_norm") {
    net.Op(type, {{"X", x}, {"Scale", pair}, {"Bias", pair}}, {{"begin_norm_axis", c.Int(3)}});
  } else if (type == "prelu") {
    net.Op(type, {{"X", x}, {"Alpha", pair}}, {{"mode", c.Str("channel")}});
  } else if (type == "concat") {
    net.Op(type, {{"X", x}, {"X", x}}, {{"axis", c.Int(1)}});
  } else if (type.starts_with("elementwise") || type.find("mul") != std::string_view::npos) {
    net.Op(type, {{"X", x}, {"Y", net.Weights({type == "mul" ? 8 : 2, 2}, 1, 2)}});
  } else if (type == "transpose2") {
    net.Op(type, {{"X", x}}, {{"axis", c.Ints({3, 2, 1, 0})}});
  } else {
    net.Op(type, {{"X", x}},
           {{"ksize", c.Ints({2, 2})}, {"scale", c.Float(2)}, {"dim", c.Ints({2, 3})}});
  }
}

TEST_CASE("a float64 operand in any slot sends the node to its reference kernel") {
  const std::string delegate = GENERATE(from_range(Delegates()));
  for (const std::string_view type : OpsOf(delegate)) {
    CAPTURE(delegate, type);
    Net net(1);
    AddNode(net, type, net.Weights({1, 2, 2, 2}));
    net.Op("cast", {{"X", net.graph.outputs[0]}}, {{"out_dtype", net.c.Int(5)}});
    CHECK(ReasonOf(net, delegate).empty());
    std::vector<ir::Operand>& inputs = net.graph.nodes.front().inputs;
    for (auto& [slot, value] : inputs) {
      const ir::ValueId floats =
          std::exchange(value, Doubles(net, net.graph.ConstantOf(value)->shape()));
      CHECK(ReasonOf(net, delegate) ==
            (slot == inputs[0].slot ? "its input is float64"
                                    : fmt::format("its input {} is float64", slot.value())));
      CHECK(Difference(Runner(net.graph, With(delegate)).Run({1}),
                       Runner(net.graph, OptionsFor()).Run({1})) < 1e-6);
      value = floats;
    }
  }
}

TEST_CASE("the nodes after mixed operands see the wider type") {
  const std::string delegate = GENERATE(from_range(Delegates()));
  Net net(2);
  const ir::ValueId wide =
      net.Op(GENERATE("elementwise_add", "matmul_v2"), {{"X", net.x}, {"Y", Doubles(net, {2, 2})}});
  net.Op("cast", {{"X", net.Op("relu", {{"X", wide}})}}, {{"out_dtype", net.c.Int(5)}});
  Runner tuned(net.graph, With(delegate));
  CHECK(tuned.plan.assignments[1].declined.at(0).reason == "its input is float64");
  CHECK(Difference(tuned.Run({2, 2}), Runner(net.graph, OptionsFor()).Run({2, 2})) == 0);
}

TEST_CASE("a delegate takes and refuses the same empty and tiny images as the reference") {
  const std::string delegate = GENERATE(from_range(Delegates()));
  const bool channels_last = GENERATE(false, true);
  const auto try_run = [](Runner& runner,
                          const Shape& shape) -> std::optional<std::vector<Output>> {
    try {
      return runner.Run(shape);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  for (const std::string_view type : OpsOf(delegate)) {
    Net net;
    // Both delegates keep the result of a batch norm channels last.
    if (channels_last) AddNode(net, "batch_norm", net.x);
    AddNode(net, type, channels_last ? net.graph.outputs[0] : net.x);
    Runner tuned(net.graph, With(delegate));
    Runner reference(net.graph, OptionsFor());
    REQUIRE(tuned.plan.assignments.back().delegate == delegate);
    for (int i = 0; i < 81; ++i) {
      const Shape shape{i / 27, i / 9 % 3, i / 3 % 3, i % 3};
      CAPTURE(delegate, channels_last, type, ToString(shape));
      const auto actual = try_run(tuned, shape);
      const auto expected = try_run(reference, shape);
      CHECK(actual.has_value() == expected.has_value());
      if (actual && expected) CHECK(Difference(*actual, *expected) < 1e-4);
    }
  }
}

TEST_CASE("a reason says that a type or a rank is not known only if it is not") {
  const std::string delegate = GENERATE(from_range(Delegates()));
  CAPTURE(delegate);
  const auto reason = [&](std::optional<DataType> dtype, std::optional<Shape> shape) {
    Net net;
    net.graph.values[net.x].dtype = dtype;
    net.graph.values[net.x].shape = shape;
    net.Op("nearest_interp_v2", {{"X", net.x}}, {{"scale", net.c.Float(2)}});
    return ReasonOf(net, delegate);
  };
  CHECK(reason(DataType::kFloat32, Shape{1, 2, 3, 4}).empty());
  CHECK(reason(std::nullopt, std::nullopt) == "its input is not known to be float32");
  CHECK(reason(DataType::kInt64, std::nullopt) == "its input is int64");
  CHECK(reason(DataType::kFloat32, std::nullopt) == "its input is not known to have rank 4");
  CHECK(reason(DataType::kFloat32, Shape{1, 2, 3}) == "its input has rank 3, not 4");
}

TEST_CASE("a node that lacks an operand is declined") {
  Net net;
  net.Op("elementwise_add", {{"X", net.x}});
  CHECK(ReasonOf(net, GENERATE(from_range(Delegates()))) == "it has no input Y");
}

TEST_CASE("an axis that does not fit is refused although one operand is a single number") {
  Net net(1);
  const ir::ValueId number = net.Weights({1});
  const char* reason = "cannot be broadcast";
  SECTION("the number comes first") {
    net.Op("elementwise_mul", {{"X", number}, {"Y", net.x}}, {{"axis", net.c.Int(1)}});
  }
  SECTION("the number comes second") {
    net.Op("elementwise_add", {{"X", net.x}, {"Y", number}}, {{"axis", net.c.Int(2)}});
    reason = "out of range";
  }
  CHECK_ERROR(Runner(net.graph, With("simd")).Run({2}), kInvalidInput, reason);
}

TEST_CASE("an axis that shifts one image against another is not lost with the layout") {
  Net net;
  const ir::ValueId y = net.Op("conv2d", {{"Input", net.x}, {"Filter", net.Weights({3, 3, 1, 1})}});
  net.Op("elementwise_add", {{"X", y}, {"Y", net.Weights({3, 1, 1, 1})}}, {{"axis", net.c.Int(1)}});
  Runner tuned(net.graph, With(GENERATE(from_range(Delegates()))));
  CHECK(tuned.plan.assignments.back().declined.at(0).reason ==
        "its axis shifts one image against the other");
  const Shape shape{3, 3, 2, 2};
  CHECK(Difference(tuned.Run(shape), Runner(net.graph, OptionsFor()).Run(shape)) < 1e-5);
}

}  // namespace
}  // namespace oarlock::testing
