// Parameters, providers, and the delegates that come through the C interface.
#include "lite/delegates/providers.h"

#include <algorithm>
#include <cstring>

#include "lite/delegates/external/external_delegate.h"
#include "oarlock/delegate_provider.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::testing {
namespace {

using delegates::ProviderList;
using Params = DelegateParams;

const Shape kImage{2, 3, 5, 4};

std::string Order(const runtime::PlanOptions& options) {
  std::string names;
  for (const auto& delegate : options.delegates) names.append(delegate->name()).append(" ");
  return names;
}

std::string Order(const Params& params) { return Order(delegates::MakePlanOptions(params, {})); }

Params Loading(const std::string& path, const std::string& options = "") {
  return Params().Set("external_delegate_path", path).Set("external_delegate_options", options);
}

// Takes every node by itself.
oarlock_delegate TableWith(decltype(oarlock_delegate::run) run) {
  return {.version = OARLOCK_DELEGATE_VERSION,
          .name = "custom",
          .node_by_node = 1,
          .decline = [](void*, const oarlock_delegate_node*) -> const char* { return nullptr; },
          .run = run};
}

runtime::PlanOptions OptionsWith(const oarlock_delegate& table,
                                 const external::Options& options = {}) {
  return {.optimize = false, .delegates = {external::MakeDelegate(table, options)}};
}

TEST_CASE("parameters know which values were given, and in what order") {
  Params params = Params().SetDefault("a", 1).SetDefault("b", "text").Set("c", true).Set("a", 2);
  CHECK(params.Position("c") == 0);
  CHECK(params.Position("a") == 1);
  CHECK(!params.Position("b"));

  params.Merge(Params().SetDefault("a", 3).SetDefault("b", "other").Set("c", false)).Merge(params);
  CHECK(params.GetInt("a") == 2);
  CHECK(params.GetString("b") == "other");
  CHECK(!params.GetBool("c"));
  CHECK(params.Position("c") == 1);
  CHECK_ERROR(params.GetBool("a"), kInvalidInput, "'a' is not true or false");
  CHECK_ERROR(params.GetInt("z"), kInvalidInput, "no delegate parameter 'z'");
}

TEST_CASE("bad parameters are refused by name") {
  CHECK_ERROR(Order(Params().Set("use_smid", true)), kInvalidInput, "'use_smid'; there are");
  CHECK_ERROR(Order(Params().Set("use_simd", "no")), kInvalidInput, "must be true or false");
  CHECK_ERROR(Order(Params().Set("min_nodes_per_partition", -1)), kInvalidInput, "at least 0");
  CHECK_ERROR(Order(Loading("", "a:b")), kInvalidInput, "needs an external_delegate_path");
}

TEST_CASE("delegates are ranked by their flags' positions") {
  CHECK(Order(Params()) == "simd ");
  CHECK(Order(Params().Set("use_simd", false)).empty());
  CHECK(Order(Loading(GAP_MODULE)) == "gap simd ");
  CHECK(Order(Params().Set("use_simd", true).Merge(Loading(GAP_MODULE))) == "simd gap ");
#ifdef OARLOCK_HAVE_XNNPACK
  CHECK(Order(Params().Set("use_xnnpack", true)) == "xnnpack simd ");
  CHECK(Order(Params().Set("use_xnnpack", true).Set("use_simd", true)) == "xnnpack simd ");
  CHECK(Order(Params().Set("use_simd", true).Set("use_xnnpack", true)) == "simd xnnpack ");
#else
  CHECK_ERROR(Order(Params().Set("use_xnnpack", true)), kInvalidInput, "built without XNNPACK");
#endif
}

TEST_CASE("a provider list keeps ties in order and can hide a flag") {
  ProviderList list;
  for (const char* name : {"c", "a", "b"}) {
    list.Add({name, {{name, 5, "Its rank"}}, [name](const Params& params) {
                return delegates::RankedDelegate{external::MakeDelegate(Interpreter(name), {}),
                                                 static_cast<int>(params.GetInt(name))};
              }});
  }
  CHECK(Order(list.MakePlanOptions({}, {})) == "c a b ");
  list.RemoveFlag("b");
  CHECK(list.flags().back().name == "a");
  CHECK(Order(list.MakePlanOptions(Params().Set("b", 0), {})) == "b c a ");
  CHECK_ERROR(list.RemoveFlag("b"), kInvalidInput, "no delegate flag 'b'");
  CHECK_ERROR(list.Add({"a"}), kInvalidInput, "already a delegate provider 'a'");
}

TEST_CASE("an app registers a provider of its own") {
  static const oarlock_delegate table = Interpreter("mine");
  const auto create = [](const Params& params) -> ProvidedDelegate {
    if (!params.GetBool("use_mine")) return {};
    return {&table, params.Position("use_mine").value_or(0), {{"ops", "relu"}}};
  };
  const DelegateFlag flag{"use_mine", false, ""};
  const DelegateProvider clashing{"mine", {flag, {"use_simd", true, ""}}, create};
  CHECK_ERROR(RegisterDelegateProvider(clashing), kInvalidInput, "parameter 'use_simd'");
  CHECK_ERROR(RegisterDelegateProvider({"mine"}), kInvalidInput, "a create function");
  RegisterDelegateProvider({"mine", {flag}, create});

  CHECK(ProviderList::Registered().flags().back().name == "use_mine");
  CHECK(Order(Params()) == "simd ");
  CHECK(Order(Params().Set("use_mine", true)) == "mine simd ");
  Net net;
  net.Op("relu", {{"X", net.x}});
  {
    Runner runner(net.graph, OptionsFor(Params().Set("use_mine", true)));
    CHECK(Runners(runner.plan) == "mine0");
    CHECK(Difference(runner.Run(kImage), Runner(net.graph, OptionsFor()).Run(kImage)) == 0);
    CHECK(InterpreterObjects() == 3);
  }
  CHECK(InterpreterObjects() == 0);
}

TEST_CASE("the example's custom op agrees with pool2d") {
  const auto network = [](std::string_view pool) {
    Net net;
    const ir::ValueId conv =
        net.Op("conv2d", {{"Input", net.x}, {"Filter", net.Weights({6, 3, 3, 3})}});
    const ir::ValueId mean =
        net.Op(pool, {{"X", conv}},
               {{"pooling_type", net.c.Str("avg")}, {"global_pooling", net.c.Bool(true)}});
    net.Op("tanh", {{"X", mean}});
    return net.graph;
  };
  CHECK_ERROR(Runner(network("gap"), OptionsFor()), kUnsupported, "gap");
  Runner expected(network("pool2d"), OptionsFor());
  Runner gap(network("gap"), OptionsFor(Loading(GAP_MODULE).Set("use_simd", true)));
  Runner renamed(network("my:gap"), OptionsFor(Loading(GAP_MODULE, "op:my:gap;")));
  for (const Shape& shape : {kImage, Shape{1, 3, 9, 9}}) {
    CHECK(Difference(gap.Run(shape), expected.Run(shape)) < 1e-5);
    CHECK(Difference(renamed.Run(shape), expected.Run(shape)) < 1e-5);
  }
}

TEST_CASE("an external delegate that cannot be loaded gets a clear error") {
  CHECK_ERROR(Order(Loading("absent.so")), kIo, "absent.so: cannot open");
  CHECK_ERROR(Order(Loading("CMakeLists.txt")), kIo, "cannot load the external delegate");
  CHECK_ERROR(Order(Loading(FOREIGN_MODULE)), kInvalidInput, "is not an Oarlock delegate");
  for (const char* options : {"op", ":gap", "a:b;;c:d"}) {
    CHECK_ERROR(Order(Loading(GAP_MODULE, options)), kInvalidInput, "key:value;key:value");
  }
  CHECK_ERROR(Order(Loading(GAP_MODULE, "op:a;op:b")), kInvalidInput, "the key 'op' twice");
  CHECK_ERROR(Order(Loading(GAP_MODULE, "speed:high")), kInvalidInput, "its only option is");
  CHECK_ERROR(OptionsWith(TableWith(nullptr)), kInvalidInput, "needs a name, decline() and run()");
}

TEST_CASE("a delegate from an earlier or a later release works") {
  Net net;
  const auto scale = [&](ir::ValueId x, double factor, double bias) {
    return net.Op("scale", {{"X", x}},
                  {{"bias", net.c.Float(bias)}, {"scale", net.c.Float(factor)}});
  };
  scale(net.Op("elementwise_add", {{"X", scale(net.x, 2, 1)}, {"Y", net.Weights({1})}}), -3, 5);
  const std::vector<Output> expected = Runner(net.graph, OptionsFor()).Run(kImage);
  for (const char* module : {RELEASED_PROBE_MODULE, PROBE_MODULE, LATER_PROBE_MODULE}) {
    CAPTURE(module);
    Runner runner(net.graph, OptionsFor(Loading(module, "a:first;b:last")));
    CHECK(Runners(runner.plan) == "probe0 probe0 probe0");
    CHECK(Difference(runner.Run(kImage), expected) < 1e-5);
  }
}

TEST_CASE("a delegate that needs a later release is refused") {
  CHECK_ERROR(Order(Loading(FUTURE_MODULE)), kInvalidInput,
              "does not say that it works with older");
  CHECK_ERROR(Order(Loading(DEMANDING_PROBE_MODULE)), kInvalidInput, "needs at least version 999");
  oarlock_delegate table = Interpreter("a");
  table.version = 0;
  CHECK_ERROR(OptionsWith(table), kInvalidInput, "built for version 0");
  table.version = 1000;
  const oarlock_delegate_abi shrunk = {.oldest_version = 1};
  CHECK_ERROR(external::MakeDelegate(table, {}, nullptr, &shrunk), kInvalidInput, "fit no later");
}

TEST_CASE("a delegate sees attributes, types and weights") {
  Net net;
  ir::Context& c = net.c;
  const std::vector<ir::Attribute> words = {c.Str("p"), c.Str("q")};
  const std::vector<ir::Attribute> mixed = {c.Str("p"), c.Int(1)};
  const ir::ValueId weights = net.graph.AddValue("w", Constant::Of<float>({1, 2}, {3, 4}));
  net.Op("custom", {{"X", net.x}, {"W", weights}},
         {{"a", c.Bool(true)},
          {"b", c.Ints({5, 6})},
          {"c", c.Floats(std::vector{0.5})},
          {"d", c.Array(words)},
          {"e", c.Array(mixed)}});
  static std::string seen;
  oarlock_delegate table = TableWith([](void*, oarlock_delegate_call*) { return ""; });
  table.prepare = [](void*, const oarlock_delegate_partition* partition, void**) -> const char* {
    const oarlock_delegate_value* in = partition->inputs;
    const oarlock_delegate_attribute* attrs = partition->nodes[0].attributes;
    seen = fmt::format("{} {} {} {}; {} {} {}; {} {} {} {} {} {}", in[0].slot, in[0].dtype,
                       in[0].rank, in[0].shape == nullptr, in[1].slot, in[1].shape[1],
                       static_cast<const float*>(in[1].data)[1], attrs[0].ints[0], attrs[1].count,
                       attrs[1].ints[1], attrs[2].reals[0], attrs[3].strings[1], attrs[4].count);
    return nullptr;
  };
  runtime::BuildPlan(net.graph, OptionsWith(table));
  CHECK(seen == "X 8 4 true; W 2 4; 1 2 6 0.5 q 0");
  CHECK_ERROR(OptionsWith(table, {{"a", "b"}}), kInvalidInput, "takes no options");
}

TEST_CASE("a custom op's shape may depend on values") {
  Net net(1);
  net.Op("positives", {{"X", net.x}});
  net.graph.outputs.push_back(net.x);
  Runner runner(net.graph,
                OptionsWith(TableWith([](void*, oarlock_delegate_call* call) -> const char* {
                  call->needs_values = 1;
                  if (call->computing == 0) return nullptr;
                  const std::span x(static_cast<const float*>(call->inputs[0].data),
                                    call->inputs[0].shape[0]);
                  const auto positive = [](float value) { return value > 0; };
                  const int64_t count = std::ranges::count_if(x, positive);
                  void* out = call->output(call, 0, OARLOCK_DTYPE_FLOAT32, 1, &count);
                  std::ranges::copy_if(x, static_cast<float*>(out), positive);
                  return nullptr;
                })));
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::vector<Output> outputs = runner.Run({20}, seed);
    std::erase_if(outputs[1].values, [](float value) { return value <= 0; });
    CHECK(outputs[0].values == outputs[1].values);
  }
}

TEST_CASE("a delegate's mistakes in a run are errors") {
  Net net;
  net.Op("relu", {{"X", net.x}});
  static size_t index = 0;
  static int32_t rank = 0;
  static int64_t dim = 0;
  const auto declare = [&](size_t output, int32_t output_rank, int64_t output_dim) {
    std::tie(index, rank, dim) = std::tuple(output, output_rank, output_dim);
    Runner(net.graph, OptionsWith(TableWith([](void*, oarlock_delegate_call* call) -> const char* {
             call->output(call, index, OARLOCK_DTYPE_FLOAT32, rank, &dim);
             return nullptr;
           })))
        .Run(kImage);
  };
  CHECK_ERROR(declare(1, 1, 1), kInvalidInput, "declares output 1 of 1");
  CHECK_ERROR(declare(0, 10, 1), kInvalidInput, "bad type, rank or shape");
  CHECK_ERROR(declare(0, 1, int64_t{1} << 40), kLimit, "max_tensor_bytes");
  Runner failing(net.graph, OptionsWith(Interpreter("a"), {{"ops", "relu"}, {"fail", "run"}}));
  CHECK_ERROR(failing.Run(kImage), kInvalidInput, "the delegate a failed: the device is lost");
}

}  // namespace
}  // namespace oarlock::testing
