#include <cmath>
#include <numeric>

#include "lite/core/cancellation.h"
#include "lite/ops/evaluate.h"
#include "tests/runtime/regions.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using Floats = std::vector<float>;

Values Unchanged(Body& /*body*/, const Values& inputs) { return inputs; }

// Appends x + turn to a cache that starts as x, and sums the cache through a view in each turn.
ir::Graph GrowingCache(int64_t turns) {
  Body top;
  const ir::ValueId x = top.Input(4);
  top.graph.outputs =
      top.Repeat(turns, {x, top.Floats({1}, 0)}, {x}, [](Body& b, const Values& in) {
        const ir::ValueId cache = b.Concat(in[1], b.Add(in[3], b.Real(in[0])), 2);
        const ir::ValueId flat = b.Op("reshape2", {{"X", cache}}, {{"shape", b.c.Ints({-1})}});
        const ir::ValueId sum =
            b.Op("reduce_sum", {{"X", flat}},
                 {{"reduce_all", b.c.Bool(true)}, {"keep_dim", b.c.Bool(true)}});
        return Values{cache, sum};
      });
  return top.graph;
}

void CheckCache(const Trial& trial, int64_t turns, const Floats& x) {
  Floats expected;
  for (const float head : x) {
    expected.push_back(head);
    for (int64_t turn = 0; turn < turns; ++turn)
      expected.push_back(head + static_cast<float>(turn));
  }
  CHECK(trial.Result(0) == expected);
  CHECK(trial.Result(1)[0] == (turns > 0 ? std::reduce(expected.begin(), expected.end()) : 0));
}

TEST_CASE("a cache grows in place, with no plan, copy or allocation for each turn") {
  const Floats x = GENERATE(Floats{5}, Floats{5, -7, 2});
  Trial trial(GrowingCache(1000));
  trial.Set({1, std::ssize(x), 1, 1}, x);
  const int64_t at_first = AllocationCount();
  trial.executor.Run();
  CHECK(AllocationCount() - at_first < 200);
  CheckCache(trial, 1000, x);
  CHECK(trial.executor.overheads().plans == 4);
  CHECK(trial.executor.held_bytes() < 4 * trial.executor.output(0).byte_size());

  trial.executor.Run();
  const int64_t before = AllocationCount();
  trial.executor.Run();
  const int64_t after = AllocationCount();
  CHECK(after == before);
  trial.Watch();
  CheckCache(trial, 1000, x);
  CHECK(trial.calls["concat"] == 1000);
  CHECK(trial.moves["concat"] < 10);
  CHECK(trial.executor.overheads().plans == 4);
  CHECK(trial.executor.overheads().copied_bytes == 0);
}

TEST_CASE("a loop of no turns gives copies of its initial values") {
  Trial trial(GrowingCache(0));
  trial.Set({1, 2, 1, 1}, {3, 4});
  trial.executor.Run();
  trial.Set({1, 2, 1, 1}, {0, 0});
  CheckCache(trial, 0, {3, 4});
}

TEST_CASE("a session works after a loop was stopped at any step, or ran out of memory") {
  Trial trial(GrowingCache(6));
  trial.Set({1, 2, 1, 1}, {3, 4});
  CHECK(FailEachAllocation([&] { trial.executor.Run(); }, [] {}) > 0);
  CheckCache(trial, 6, {3, 4});
  int steps = 0;
  trial.on_step = [&] { ++steps; };
  trial.Watch();
  Cancellation cancellation;
  for (int stop = 0, count = steps; stop < count; ++stop) {
    trial.on_step = [&, left = stop]() mutable {
      if (left-- == 0) cancellation.Cancel();
    };
    {
      cancellation.Start(0, nullptr);
      const Cancellation::Scope scope(&cancellation);
      CHECK_ERROR(trial.Watch(), kCancelled, "cancelled");
    }
    const Floats x = {static_cast<float>(stop), 1};
    trial.Set({1, 2, 1, 1}, x);
    trial.executor.Run();
    CheckCache(trial, 6, x);
  }
  trial.executor.Shrink();
  CHECK(trial.executor.held_bytes() == 8);
}

TEST_CASE("set_value works in place through an if-else as PaddlePaddle 2 writes it") {
  Body top;
  const ir::ValueId x = top.Input(1);
  top.graph.outputs = top.Repeat(100, {x}, {}, [](Body& b, const Values& in) {
    const auto block = [&](ir::ValueId condition, const Body::Fill& fill) {
      return b.If(condition, {b.Op("undefined", {}), in[0], in[1]}, fill,
                  [](Body&, const Values& old) { return Values{old[0]}; })[0];
    };
    const ir::ValueId early = b.Less(in[0], b.Int(60));
    const ir::ValueId written = block(early, [](Body& then, const Values& v) {
      return Values{then.Set(v[2], 0, v[1], then.Real(v[1]))};
    });
    const ir::ValueId kept =
        block(b.Op("logical_not", {{"X", early}}), [](Body& otherwise, const Values& v) {
          return Values{otherwise.Op("assign", {{"X", v[2]}})};
        });
    return b.If(
        b.Op("cast", {{"X", early}}, {{"out_dtype", b.c.Int(2)}}), {kept, written},
        [](Body&, const Values& v) { return Values{v[1]}; },
        [](Body&, const Values& v) { return Values{v[0]}; });
  });
  Trial trial(top.graph);
  Floats expected(100, -1);
  trial.Set({100}, expected);
  trial.Watch();
  CHECK(std::ranges::equal(trial.executor.input(0).values<float>(), expected));
  std::iota(expected.begin(), expected.begin() + 60, 0);
  CHECK(trial.Result(0) == expected);
  CHECK(trial.calls["if"] == 100);
  CHECK(trial.moves["set_value"] == 1);
  CHECK(trial.executor.overheads().copied_bytes == 0);
}

TEST_CASE("an update leaves alone what is still needed") {
  const bool optimize = GENERATE(false, true);
  Body top;
  const ir::ValueId x = top.Input(1);
  const auto mark = [](Body& b, ir::ValueId value, ir::ValueId turn) {
    return b.Set(value, 0, turn, b.Floats({1}, 9));
  };
  // A loop's result has memory that a later loop could take over.
  const ir::ValueId own = top.Repeat(
      1, {x}, {}, [](Body& b, const Values& in) { return Values{b.Add(in[1], in[1])}; })[0];
  const Body::Fill mark_first = [&](Body& b, const Values& in) {
    return Values{mark(b, in[1], in[0])};
  };
  std::vector<Floats> expected;
  Values& outputs = top.graph.outputs;
  SECTION("an input, a constant and an output") {
    const ir::ValueId constant = top.Floats({3}, 7);
    outputs = {top.Repeat(2, {x}, {}, mark_first)[0],
               top.Repeat(2, {constant}, {}, mark_first)[0],
               top.Repeat(2, {own}, {}, mark_first)[0],
               x,
               constant,
               own};
    expected = {{9, 9, 3}, {9, 9, 7}, {9, 9, 6}, {1, 2, 3}, {7, 7, 7}, {2, 4, 6}};
  }
  SECTION("two variables that share a value") {
    outputs = top.Repeat(2, {own, own}, {}, [&](Body& b, const Values& in) {
      return Values{mark(b, in[1], in[0]), b.Add(in[2], in[2])};
    });
    expected = {{9, 9, 6}, {8, 16, 24}};
  }
  SECTION("the old value, or a view of it, that is read afterwards") {
    const bool as_view = GENERATE(false, true);
    outputs = top.Repeat(2, {own, x}, {}, [&](Body& b, const Values& in) {
      const ir::ValueId old =
          as_view ? b.Op("reshape2", {{"X", in[1]}}, {{"shape", b.c.Ints({3})}}) : in[1];
      const ir::ValueId marked = mark(b, in[1], in[0]);
      return Values{marked, b.Op("elementwise_sub", {{"X", marked}, {"Y", old}})};
    });
    expected = {{9, 9, 6}, {0, 5, 0}};
  }
  SECTION("a value that every turn starts from") {
    outputs = top.Repeat(2, {x}, {own},
                         [&](Body& b, const Values& in) { return Values{mark(b, in[2], in[0])}; });
    expected = {{2, 9, 6}};
  }
  SECTION("an outer loop's variable that an inner loop starts from") {
    outputs = top.Repeat(2, {own, x}, {}, [&](Body& b, const Values& in) {
      const ir::ValueId inner = b.Repeat(2, {in[1]}, {}, mark_first)[0];
      return Values{b.Add(in[1], in[1]), inner};
    });
    expected = {{8, 16, 24}, {9, 9, 12}};
  }
  SECTION("a tensor that is joined to itself") {
    outputs = top.Repeat(
        2, {own}, {}, [](Body& b, const Values& in) { return Values{b.Concat(in[1], in[1], 0)}; });
    expected = {{2, 4, 6, 2, 4, 6, 2, 4, 6, 2, 4, 6}};
  }
  Trial trial(top.graph, {.optimize = optimize});
  trial.Set({3}, {1, 2, 3});
  for (int run = 0; run < 2; ++run) {
    trial.executor.Run();
    for (int i = 0; i < std::ssize(expected); ++i) CHECK(trial.Result(i) == expected[i]);
  }
}

ir::ValueId Write(Body& b, ir::ValueId array, ir::ValueId index, ir::ValueId x) {
  return b.Op("write_to_array", {{"X", x}, {"I", index}, {"Array", array}});
}

ir::ValueId Joined(Body& b, ir::ValueId array) {
  return b.Op("tensor_array_to_tensor", {{"X", array}});
}

TEST_CASE("a tensor array is appended to and overwritten without copying its list") {
  Body top;
  const ir::ValueId x = top.Input(1);
  const auto fill = [&](ir::ValueId array, ir::ValueId offset) {
    return top.Repeat(2000, {array}, {offset}, [](Body& b, const Values& in) {
      return b.If(
          b.Less(in[0], b.Int(5000)), in,
          [](Body& then, const Values& v) {
            return Values{Write(then, v[1], v[0], then.Add(then.Real(v[0]), v[2]))};
          },
          [](Body&, const Values& v) { return Values{v[1]}; });
    })[0];
  };
  top.graph.outputs = {Joined(top, fill(fill(top.Op("undefined", {}), x), top.Add(x, x)))};
  Trial trial(top.graph);
  trial.Set({1}, {10});
  trial.Watch();
  Floats expected(2000);
  std::iota(expected.begin(), expected.end(), 20);
  CHECK(trial.Result(0) == expected);
  CHECK(trial.calls["write_to_array"] == 4000);
  CHECK(trial.moves["write_to_array"] < 30);
}

TEST_CASE("each version of a tensor array keeps its own members") {
  Body top;
  const ir::ValueId x = top.Input(1);
  const auto write = [&](ir::ValueId array, int64_t index, float value) {
    return Write(top, array, top.Int(index), top.Add(x, top.Floats({1}, value)));
  };
  const ir::ValueId one = write(top.Op("undefined", {}), 0, 1);
  const ir::ValueId two = write(one, 1, 2);
  const ir::ValueId other = write(one, 1, 3);
  const ir::ValueId replaced = write(two, 0, 4);
  const ir::ValueId longer = write(two, 2, 5);
  for (const ir::ValueId array : {one, two, other, replaced, longer}) {
    top.graph.outputs.push_back(Joined(top, array));
  }
  Trial trial(top.graph);
  trial.Set({1}, {0});
  trial.executor.Run();
  const std::vector<Floats> expected = {{1}, {1, 2}, {1, 3}, {4, 2}, {1, 2, 5}};
  for (int i = 0; i < std::ssize(expected); ++i) CHECK(trial.Result(i) == expected[i]);
}

TEST_CASE("what no turn changes is computed once for each loop, and only if a turn reaches it") {
  const int64_t turns = GENERATE(0, 1, 7);
  Body top;
  const ir::ValueId x = top.Input(2);
  top.graph.outputs = top.Repeat(turns, {x}, {x}, [](Body& b, const Values& in) {
    // A delegate would fuse this product with the sum.
    const ir::ValueId product = b.Op("matmul_v2", {{"X", in[2]}, {"Y", b.Floats({2, 2}, 1)}});
    const ir::ValueId chance = b.Op("bernoulli", {{"X", b.Floats({1}, 0)}});
    return b.If(
        b.Less(in[0], b.Int(3)), {b.Add(b.Add(product, in[1]), chance), product},
        [](Body&, const Values& v) { return Values{v[0]}; },
        [](Body& late, const Values& v) {
          return Values{late.Add(v[0], late.Op("abs", {{"X", v[1]}}))};
        });
  });
  Trial trial(top.graph);
  for (const float value : {1.0F, 3.0F}) {
    trial.Set({1, 2}, {value, value});
    trial.Watch();
    const auto sums = static_cast<float>(turns + std::max<int64_t>(turns - 3, 0));
    CHECK(trial.Result(0) == Floats(2, value + sums * 2 * value));
    CHECK(trial.calls["matmul_v2"] == (turns > 0 ? 1 : 0));
    CHECK(trial.calls["abs"] == (turns > 3 ? 1 : 0));
    CHECK(trial.calls["bernoulli"] == turns);
  }
}

TEST_CASE("a loop loses the variables that it does not change or that nothing needs") {
  Body top;
  const ir::ValueId x = top.Input(1);
  const Values results = top.Repeat(3, {x, x, x}, {}, [](Body& b, const Values& in) {
    const ir::ValueId kept = b.If(b.Less(in[0], b.Int(1)), {in[2]}, Unchanged, Unchanged)[0];
    return Values{b.Add(in[1], kept), kept, b.Op("tanh", {{"X", in[3]}})};
  });
  top.graph.outputs = {results[0], results[1]};
  Trial trial(top.graph);
  trial.Set({1}, {2});
  trial.Watch();
  CHECK(trial.Result(0) == Floats{8});
  CHECK(trial.Result(1) == Floats{2});
  CHECK(trial.plan.graph.nodes.back().Inputs("Loop").size() == 2);
  CHECK(trial.calls["tanh"] + trial.calls["if"] == 0);
}

TEST_CASE("an assertion in a branch stays although nothing needs the loop's results") {
  Body top;
  top.graph.outputs = {top.Input(1)};
  top.Repeat(3, {}, {}, [](Body& b, const Values& in) {
    const auto check = [](Body& then, const Values& v) {
      then.graph.nodes.push_back(
          then.graph.MakeNode("assert", {{"Cond", then.Less(v[0], then.Int(2))}}, {}));
      return v;
    };
    b.If(b.Less(b.Int(0), in[0]), in, check, Unchanged);
    return Values{};
  });
  Trial trial(top.graph);
  trial.Set({1}, {2});
  CHECK_ERROR(trial.executor.Run(), kInvalidInput, "assertion");
}

// Programs on matrices of two rows, in which loops and branches share, swap, view and update them.
class Tangle {
 public:
  explicit Tangle(unsigned seed) : random_(seed) {}

  ir::Graph Make() {
    Body top;
    const ir::ValueId x = top.Input(2);
    Values data = {x};
    const ir::ValueId corner = top.Op("slice", {{"Input", x}},
                                      {{"axes", top.c.Ints({0, 1})},
                                       {"starts", top.c.Ints({0, 0})},
                                       {"ends", top.c.Ints({1, 1})}});
    Extend(top, data, {top.Less(corner, top.Floats({1}, 0))}, 0);
    top.graph.outputs = Some(data, 4);
    return top.graph;
  }

 private:
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  // The later values are the likelier.
  ir::ValueId Any(const Values& values) {
    return values[std::max(Below(values.size()), Below(values.size()))];
  }
  Values Some(const Values& values, int count) {
    Values some;
    while (std::ssize(some) < count) some.push_back(Any(values));
    return some;
  }

  static ir::ValueId Columns(Body& b, ir::ValueId x, int64_t start) {
    return b.Op(
        "slice", {{"Input", x}},
        {{"axes", b.c.Ints({1})}, {"starts", b.c.Ints({start})}, {"ends", b.c.Ints({1 << 20})}});
  }

  ir::ValueId AddOp(Body& b, ir::ValueId x, ir::ValueId y) {
    const auto column = [&] { return b.Add(Columns(b, y, -1), b.Floats({1}, 1)); };
    const auto reshape = [&](ir::ValueId of, int64_t rows) {
      return b.Op("reshape2", {{"X", of}}, {{"shape", b.c.Ints({rows, -1})}});
    };
    switch (Below(8)) {
      case 0:
      case 1:
        return b.Concat(x, column(), 1);
      case 2:
      case 3:
        return b.Set(x, 1, b.Int(0), column());
      case 4:
        return reshape(reshape(x, 1), 2);
      case 5:
        return b.Op("elementwise_sub", {{"X", x}, {"Y", column()}});
      case 6:
        return Columns(b, x, -2);
      default:
        return Below(2) == 0 ? b.Floats({2, 2}, 3) : b.Op("assign", {{"X", x}});
    }
  }

  void Extend(Body& b, Values& data, Values tests, int depth) {
    for (int left = depth == 0 ? 8 : Below(6); left > 0; --left) {
      const int kind = depth < 3 ? Below(6) : 5;
      if (kind > 2) {
        const Values operands = Some(data, 2);
        data.push_back(AddOp(b, operands[0], operands[1]));
        continue;
      }
      const int count = 1 + Below(3);
      Values captured = Some(data, 1 + Below(3));
      captured.push_back(Any(tests));
      const Body::Fill fill = [&](Body& region, const Values& in) {
        Values inner(in.begin() + (kind == 0 ? 1 : 0), in.end() - 1);
        Values inner_tests = {in.back()};
        if (kind == 0) inner_tests.push_back(region.Less(in[0], region.Int(Below(4))));
        Extend(region, inner, inner_tests, depth + 1);
        return Some(inner, count);
      };
      if (kind == 2) tests.push_back(b.Op("logical_not", {{"X", Any(tests)}}));
      const int turns = Below(6);
      const Values results = kind == 0 ? b.Repeat(turns, Some(data, count), captured, fill)
                                       : b.If(Any(tests), captured, fill, fill);
      data.insert(data.end(), results.begin(), results.end());
    }
  }

  std::mt19937 random_;
};

// Gives every value memory of its own, for ever.
std::vector<ConstantPtr> Interpret(const ir::Graph& graph, const std::vector<ConstantPtr>& inputs) {
  std::vector<ConstantPtr> values;
  for (const ir::Value& value : graph.values) values.push_back(value.constant);
  for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = inputs[i];
  for (const ir::Node& node : graph.nodes) {
    std::vector<ConstantPtr> state;
    for (const ir::Operand& input : node.inputs) state.push_back(values[input.value]);
    const auto holds = [&] { return state[0]->ToInts()[0] != 0; };
    const auto enter = [&](int region) {
      return Interpret(node.regions[region], {state.begin() + 1, state.end()});
    };
    if (node.Is("while")) {
      while (holds()) std::ranges::copy(enter(0), state.begin());
      state.erase(state.begin());
    } else {
      state = node.Is("if") ? enter(holds() ? 0 : 1) : ops::Evaluate(node, state, {});
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) values[node.outputs[i].value] = state[i];
  }
  std::vector<ConstantPtr> outputs;
  for (const ir::ValueId output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

TEST_CASE("tangles of loops and branches give what an interpreter that shares nothing gives") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const ir::Graph graph = Tangle(seed).Make();
    Trial tuned(graph);
    Trial plain(graph, {.optimize = false});
    for (const Floats& x : {Floats{1, 2, 3, 4}, Floats{-5, 6, 7, 8}, Floats{-9, 1, 5, 2, 7, 3}}) {
      const Shape shape = {2, std::ssize(x) / 2};
      const std::vector<ConstantPtr> expected = Interpret(graph, {Constant::Of(shape, x)});
      for (Trial* trial : {&tuned, &plain}) {
        trial->Set(shape, x);
        x[0] == -5 && seed % 2 == 0 ? trial->Watch() : trial->executor.Run();
        for (int i = 0; i < std::ssize(expected); ++i) {
          REQUIRE(trial->Result(i) == expected[i]->ToFloats());
        }
      }
    }
  }
}

}  // namespace
}  // namespace oarlock::testing
