#include <cmath>

#include "lite/delegates/providers.h"
#include "lite/runtime/delegate.h"
#include "tests/cli/checks.h"

namespace oarlock::cli::test {
namespace {

// Claims every ReLU, and gives zeros.
class FaultyDelegate : public runtime::Delegate, public runtime::Kernel {
 public:
  std::string_view name() const override { return "faulty"; }

  std::string ReasonToDecline(const ir::Graph& /*graph*/, const ir::Node& node) const override {
    return node.Is("relu") ? "" : "not a ReLU";
  }

  std::vector<runtime::Step> Compile(ir::Graph& graph,
                                     std::span<const runtime::Partition> parts) const override {
    std::vector<runtime::Step> steps;
    for (const runtime::Partition& part : parts) {
      for (const int node : part.nodes) {
        steps.push_back({graph.nodes[node], std::make_shared<FaultyDelegate>(), "faulty", {node}});
      }
    }
    return steps;
  }

  void Run(runtime::KernelContext& op) const override {
    Tensor& out = op.Output("Out", DataType::kFloat32, op.Input("X").shape);
    if (op.computing()) std::ranges::fill(out.values<float>(), 0.0F);
  }
};

void RegisterFaultyDelegate() {
  delegates::ProviderList::Register(
      {"faulty", {{"use_faulty", false, "Give wrong results"}}, [](const DelegateParams& params) {
         return delegates::RankedDelegate{
             params.GetBool("use_faulty") ? std::make_shared<FaultyDelegate>() : nullptr,
             delegates::RankOf(params, "use_faulty")};
       }});
}

TEST_CASE("One model's delegates are held against the reference kernels") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  CheckHas(Succeed({"diff", model}).out, "No difference");
  CheckHas(Succeed({"diff", folder.Write("loop", Loop())}).out, "No difference");
  CHECK(Succeed({"diff", kDigitsNb, "--input", kSample, "--json"}).Size("/tensors") > 1);

  // A provider's flag reaches the commands by its registration alone, and ranks by its position.
  RegisterFaultyDelegate();
  const Result result = Oarlock({"diff", model, "--use_faulty", "--use_simd"});
  CHECK(result.status == 1);
  CheckHas(result.out, "First difference: relu (op 3, output active)\n  run by faulty as relu");
  // The steps after it read the reference's values, so they show no fault, but the output does.
  CHECK(result.out.find("DIFFERS") == result.out.rfind("DIFFERS"));
  CHECK(Oarlock({"diff", model, "--use_faulty", "--json"}).Number("/end_to_end/0/mean_error") == 1);
  Succeed({"diff", model, "--use_faulty", "--tolerance", "100"});
  CHECK(Succeed({"bench", model, "--use_faulty=true", "--use_simd=true", "--json"})
            .At("/delegates/0") == R"({"name":"faulty","nodes":1})");
}

TEST_CASE("A model agrees with what Paddle-Lite's converter made of it") {
  const Result result = Succeed({"diff", kDigits, kDigitsNb, "--json", "--use_simd=false"});
  CHECK(result.At("/first_difference") == "null");
  CHECK(result.Size("/tensors") > 3);
  CheckHas(Succeed({"diff", kDigitsNb, kDigits}).out, "matched, 0 not");
}

TEST_CASE("The altered layer is named, whatever the names and the order of ops") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  const struct {
    std::string weight;
    int op;
    int other_op;
  } cases[] = {{"stem.w", 1, 1}, {"gamma", 1, 1}, {"left.w", 4, 5}, {"right.w", 5, 4}};
  for (const auto& [weight, op, other_op] : cases) {
    for (const float factor : {1.05F, -1.0F, 0.0F, NAN}) {
      for (const char* simd : {"--use_simd=true", "--use_simd=false"}) {
        CAPTURE(weight, factor, simd);
        build::Program other = Network("other_");
        std::vector<build::Op>& ops = other.blocks[0].ops;
        std::swap(ops[4], ops[5]);
        std::swap(ops[6].inputs["X"], ops[6].inputs["Y"]);
        Succeed({"diff", model, folder.Write("o", other), simd});
        Alter(other, "other_" + weight, factor);
        const Result result = Oarlock({"diff", model, folder.Write("o", other), simd, "--json"});
        CHECK(result.status == 1);
        CHECK(result.Number("/first_difference/op/op") == op);
        CHECK(result.Number("/first_difference/other_op/op") == other_op);
      }
    }
  }
  CheckHas(Oarlock({"diff", model, folder / "o"}).out,
           "First difference: conv2d (op 5, weight right.w, output right)\n"
           "  in the other model: conv2d (op 4, weight other_right.w, output other_right)\n");
}

TEST_CASE("Convolutions that a converter multiplied into one are matched as one") {
  const auto chain = [](const std::vector<float>& factors) {
    build::Program program;
    std::string last = "x";
    program.AddInput(last, DataType::kFloat32, {1, 1, -1, -1});
    for (const float factor : factors) {
      const std::string input = std::exchange(last, last + "c");
      // The first layer widens one channel to two, and the others mix the two.
      program.AddWeight<float>(
          last + ".w", {2, input == "x" ? 1 : 2, 1, 1},
          input == "x" ? std::vector{factor, -1.0F} : std::vector{0.0F, factor, 1.0F, 0.0F});
      program.AddOp(
          {"conv2d", {{"Input", {input}}, {"Filter", {last + ".w"}}}, {{"Output", {last}}}});
    }
    program.AddOp({"tanh", {{"X", {last}}}, {{"Out", {"y"}}}});
    program.AddOutput("y");
    return program;
  };
  const Folder folder;
  // The two layers multiply by (0.25, -1), and then give (-5, 0.25).
  build::Program merged = chain({0});
  merged.weights["xc.w"].bytes = ArrayOf<float>({2}, {-5, 0.25F}).bytes;
  const std::string two = folder.Write("two", chain({0.25F, 5}));
  const Result same = Succeed({"diff", two, folder.Write("one", merged)});
  CheckHas(same.out, "1 matched, 0 not");
  CheckHas(same.err, "224x224");
  Alter(merged, "xc.w", 2);
  const std::string one = folder.Write("one", merged);
  const std::string report = Oarlock({"diff", two, one}).out;
  CheckHas(report, "First difference: conv2d (op 2,");
  CheckHas(report, "in the first model: conv2d (op 1,");
  CheckHas(Oarlock({"diff", one, two}).out, "before it in the other model: conv2d (op 1,");
}

TEST_CASE("A changed op or shape is a difference") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  build::Program other = Network();
  other.blocks[0].ops[3].type = "tanh";
  CheckHas(Oarlock({"diff", model, folder.Write("o", other), "--use_simd=false"}).out,
           "in the other model: tanh (op 3");
  other = Network();
  other.blocks[0].ops[1].attrs["strides"] = std::vector<int32_t>{2, 2};
  CheckHas(Oarlock({"diff", model, folder.Write("o", other)}).out,
           "the shapes are [1, 4, 6, 5] and [1, 4, 3, 3]");

  other.AddOutput("left");
  CheckRefused({"diff", model, folder.Write("o", other)}, "one has 1 output, and the other 2");
  CheckRefused({"diff", model, folder.Write("i", Identity(DataType::kInt64, {1}))}, "int64");
  CheckRefused({"diff", model, "--tolerance", "-1"}, "negative");
  CheckRefused({"diff", model, "--other_param_file", model}, "second model");
}

TEST_CASE("Quantised activations are compared in real units") {
  const Folder folder;
  build::Program int8 = Network();
  int8.AddWeight<float>("range", {1}, {5});
  std::vector<build::Op>& ops = int8.blocks[0].ops;
  ops[3].outputs["Out"] = {"unrounded"};
  ops.insert(ops.begin() + 4, {"fake_quantize_dequantize_moving_average_abs_max",
                               {{"X", {"unrounded"}}, {"InScale", {"range"}}},
                               {{"Out", {"active"}}}});
  std::vector<std::string> diff = {"diff", folder.Write("m", Network()), folder.Write("q", int8),
                                   "--use_simd=false", "--json"};
  const Result result = Succeed(diff);
  CHECK(result.At("/tolerance_on") == "\"mean_error\"");
  CheckHas(result.At("/tensors"), R"("other_name":"unrounded")");
  diff.insert(diff.end(), {"--tolerance", "1e-4"});
  CheckHas(Oarlock(diff).At("/first_difference/other_op/type"), "fake_quantize");
}

}  // namespace
}  // namespace oarlock::cli::test
