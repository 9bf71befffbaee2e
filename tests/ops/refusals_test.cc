// Axes, indices, shapes and types that make no sense are Errors that say why.
#include <limits>

#include "tests/ops/one_op.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using enum DataType;
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

struct Refusal {
  const char* reason;
  OpCall call;
};

void CheckRefusals(ErrorCode code, std::initializer_list<Refusal> refusals) {
  for (const auto& [reason, call] : refusals) {
    INFO(call.type);
    CHECK_THROWS_MATCHES(OneOp(call).Run(), Error, ErrorMatcher(code, reason));
  }
}

const ConstantPtr kMatrix = Reals({2, 3});
const std::pair<std::string_view, ConstantPtr> kX{"X", kMatrix};
const std::pair<std::string_view, ConstantPtr> kInput{"Input", kMatrix};

// clang-format off
TEST_CASE("an axis out of range is refused") {
  for (const int axis : {2, -3}) {
    const char* reason = "is out of range for rank 2";
    const Shape axes{axis};
    CheckRefusals(ErrorCode::kInvalidInput, {
        {reason, {"concat", {kX, kX}, {{"axis", axis}}}},
        {reason, {"split", {kX}, {{"axis", axis}, {"num", 1}}}},
        {reason, {"unbind", {kX}, {{"axis", axis}}}},
        {reason, {"squeeze2", {kX}, {{"axes", axes}}}},
        {reason, {"unsqueeze2", {{"X", Reals({2})}}, {{"axes", axes}}}},
        {reason, {"stack", {{"X", Reals({2})}}, {{"axis", axis}}, {"Y"}}},
        {reason, {"flatten_contiguous_range", {kX}, {{"stop_axis", axis}}}},
        {reason, {"transpose2", {kX}, {{"axis", Shape{0, axis}}}}},
        {reason, {"flip", {kX}, {{"axis", axes}}}},
        {reason, {"roll", {kX}, {{"axis", axes}, {"shifts", 1}}}},
        {reason, {"repeat_interleave", {kX}, {{"dim", axis}, {"Repeats", 1}}}},
        {reason, {"slice", {kInput}, {{"axes", axes}, {"starts", 0}, {"ends", 1}}}},
        {reason, {"reduce_sum", {kX}, {{"dim", axes}}}},
        {reason, {"arg_max", {kX}, {{"axis", axis}}}},
        {reason, {"cumsum", {kX}, {{"axis", axis}}}},
        {reason, {"p_norm", {kX}, {{"axis", axis}}}},
        {reason, {"top_k_v2", {kX}, {{"axis", axis}}}},
        {reason, {"unique", {kX}, {{"axis", axes}}}},
        {reason, {"gather", {kX, {"Index", Longs({0})}}, {{"axis", axis}}}},
        {reason, {"elementwise_add", {kX, {"Y", Reals({3})}}, {{"axis", axis * 2}}}},
        {reason, {"fill_constant_batch_size_like", {kInput}, {{"shape", 1}, {"input_dim_idx", axis}}}},
    });
  }
}

TEST_CASE("an index out of range is refused") {
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, kMost, -kMost - 1}) {
    const char* reason = "is out of range";
    const ConstantPtr index = Longs({bad});
    const ConstantPtr column = Constant::Reshape(index, {1, 1});
    const ConstantPtr row = Reals({1, 3});
    CheckRefusals(ErrorCode::kInvalidInput, {
        {reason, {"gather", {kX, {"Index", index}}}},
        {reason, {"gather", {{"X", Reals({0, 3})}, {"Index", index}}}},
        {reason, {"index_select", {kX, {"Index", index}}, {{"dim", 1}}}},
        {reason, {"gather_nd", {kX, {"Index", Longs({0, bad})}}}},
        {reason, {"index_sample", {kX, {"Index", column}}}},
        {reason, {"scatter", {kX, {"Ids", index}, {"Updates", row}}}},
        {reason, {"scatter_nd_add", {kX, {"Index", column}, {"Updates", row}}}},
        {reason, {"index_add", {kX, {"Index", index}, {"AddValue", row}}}},
        {reason, {"put_along_axis", {kInput, {"Index", column}, {"Value", row}}, {{"Axis", 0}}, {"Result"}}},
        {reason, {"index_put", {{"x", kMatrix}, {"indices", index}, {"value", row}}, {}, {"out"}}},
        {reason, {"one_hot_v2", {{"X", index}}, {{"depth", 3}}}},
        {reason, {"read_from_array", {{"X", Reals({0})}, {"I", index}}}},
        {"picks 0 elements", {"slice", {kInput, {"StartsTensor", index}, {"EndsTensor", index}},
                              {{"axes", 0}, {"decrease_axis", 0}}}},
    });
  }
}

TEST_CASE("shapes that do not fit are refused") {
  const std::pair<std::string_view, ConstantPtr> y{"Y", Reals({2, 2})};
  const ConstantPtr ids = Longs({0});
  CheckRefusals(ErrorCode::kInvalidInput, {
      {"cannot be broadcast", {"elementwise_mul", {kX, y}}},
      {"cannot be broadcast", {"less_than", {kX, {"Y", Reals({3})}}, {{"axis", 2}}}},
      {"cannot be broadcast", {"where", {{"Condition", Make(kBool, {2})}, kX, {"Y", kMatrix}}}},
      {"cannot be broadcast", {"expand_v2", {kX}, {{"shape", Shape{4, 3}}}}},
      {"cannot be broadcast", {"matmul_v2", {{"X", Reals({2, 1, 1})}, {"Y", Reals({3, 1, 1})}}}},
      {"cannot be broadcast", {"set_value", {kInput, {"ValueTensor", Reals({2})}}}},
      {"differ", {"sum", {kX, {"X", Reals({3})}}}},
      {"rows of 3 values", {"matmul_v2", {kX, y}}},
      {"rows of 3 values", {"mul", {kX, y}}},
      {"not a matrix", {"matmul_v2", {{"X", Reals({})}, y}}},
      {"x_num_col_dims is 2", {"mul", {kX, y}, {{"x_num_col_dims", 2}}}},
      {"of one shape", {"dot", {kX, y}}},
      {"must be square", {"inverse", {kInput}, {}, {"Output"}}},
      {"one row like those of X", {"cos_sim", {kX, y}}},
      {"cannot become", {"reshape2", {kX}, {{"shape", Shape{4, -1}}}}},
      {"cannot become", {"reshape2", {kX}, {{"shape", Shape{2, 3, 0}}}}},
      {"not a valid shape", {"reshape2", {kX}, {{"shape", Shape{-1, -1}}}}},
      {"not a valid shape", {"reshape2", {kX}, {{"shape", Shape{-2, -3}}}}},
      {"lies after", {"flatten_contiguous_range", {kX}, {{"stop_axis", 0}}}},
      {"not an order", {"transpose2", {kX}, {{"axis", Shape{1, 1}}}}},
      {"fewer dimensions", {"expand_v2", {kX}, {{"shape", 3}}}},
      {"negative dimension", {"expand_v2", {kX}, {{"shape", Shape{-1, 2, 3}}}}},
      {"negative number", {"tile", {kX}, {{"repeat_times", -1}}}},
      {"not a multiple", {"expand_as", {kX, {"target_tensor", y.second}}}},
      {"must be vectors", {"meshgrid", {kX}}},
      {"2 shifts", {"roll", {kX}, {{"shifts", Shape{1, 1}}}}},
      {"3 repeats", {"repeat_interleave", {kX, {"RepeatsTensor", Longs({1, 1, 1})}}}},
      {"must hold matrices", {"tril_triu", {{"X", ids}}}},
      {"nothing to join", {"concat", {}}},
      {"cannot be joined", {"concat", {kX, {"X", y.second}}}},
      {"cannot be joined", {"stack", {kX, {"X", y.second}}, {}, {"Y"}}},
      {"array is empty", {"tensor_array_to_tensor", {{"X", Reals({0})}}}},
      {"cannot be split", {"split", {kX}, {{"num", 3}}}},
      {"cannot be split", {"split", {kX}, {{"sections", 1}}}},
      {"cannot be split", {"split", {kX}, {{"sections", Shape{-1, -1}}}}},
      {"do not fit", {"split", {kX}, {{"sections", Shape{kMost, kMost, 4}}}}},
      {"cannot give 1 outputs", {"unbind", {kX}}},
      {"one for each", {"slice", {kInput}, {{"axes", 0}, {"starts", 0}}}},
      {"cannot fill", {"set_value", {kInput}, {{"values", 1}, {"shape", 3}}}},
      {"cannot fill", {"assign_value", {}, {{"int32_values", 1}, {"shape", 3}}}},
      {"reaches outside", {"crop", {kX, y}, {{"offsets", Shape{1, 0}}}}},
      {"2 values each", {"crop_tensor", {kX}, {{"shape", 1}}}},
      {"negative dimension", {"fill_constant", {}, {{"shape", -1}}}},
      {"one value is needed", {"fill_constant", {{"ValueTensor", kMatrix}}}},
      {"must be a vector", {"gather", {kX, {"Index", Make(kInt64, {1, 2})}}}},
      {"at most the rank", {"gather_nd", {kX, {"Index", Longs({0, 0, 0})}}}},
      {"larger than the input", {"index_sample", {kX, {"Index", Make(kInt64, {3, 1})}}}},
      {"must have rank 2", {"index_sample", {kX, {"Index", ids}}}},
      {"updates must have", {"scatter", {kX, {"Ids", ids}, {"Updates", Reals({1, 2})}}}},
      {"updates must have", {"scatter_nd_add", {kX, {"Index", ids}, {"Updates", Reals({2})}}}},
      {"do not fit", {"index_put", {{"x", kMatrix}, {"indices", Make(kBool, {3})}, {"value", ids}}, {}, {"out"}}},
      {"only in their last", {"searchsorted", {{"SortedSequence", kMatrix}, {"Values", ids}}}},
      {"no elements", {"reduce_max", {{"X", Reals({0, 3})}}}},
      {"no elements", {"arg_max", {{"X", Reals({3, 0})}}}},
  });
}

TEST_CASE("values that make no sense are refused") {
  const ConstantPtr zero = Longs({0});
  const ConstantPtr real_zero = Reals({1});
  const auto einsum = [](const char* equation) {
    return OpCall{"einsum", {{"Operands", kMatrix}}, {{"equation", equation}}};
  };
  CheckRefusals(ErrorCode::kInvalidInput, {
      {"divided by zero", {"elementwise_div", {{"X", zero}, {"Y", zero}}}},
      {"divided by zero", {"elementwise_mod", {{"X", zero}, {"Y", zero}}}},
      {"divided by zero", {"elementwise_floordiv", {{"X", zero}, {"Y", zero}}}},
      {"singular", {"inverse", {{"Input", Reals({2, 2}, {1, 2, 2, 4})}}, {}, {"Output"}}},
      {"a step is 0", {"strided_slice", {kInput}, {{"axes", 0}, {"starts", 0}, {"ends", 1}, {"strides", 0}}}},
      {"the step is 0", {"range", {{"Start", zero}, {"End", zero}, {"Step", zero}}}},
      {"has no end", {"range", {{"Start", real_zero}, {"End", real_zero}, {"Step", real_zero}}}},
      {"not a number", {"fill_constant", {}, {{"str_value", "1,5"}}}},
      {"repeated -1 times", {"repeat_interleave", {kX}, {{"Repeats", -1}}}},
      {"k is 4", {"top_k_v2", {kX}, {{"k", 4}}}},
      {"k is -1", {"top_k_v2", {kX}, {{"k", -1}}}},
      {"k is 0", {"kthvalue", {kX}, {{"k", 0}}}},
      {"the depth is -1", {"one_hot_v2", {{"X", zero}}}},
      {"must be integers", {"gather", {kX, {"Index", real_zero}}}},
      {"int32 or int64", {"arg_max", {kX}, {{"dtype", 5}}}},
      {"is above max", {"uniform_random", {}, {{"min", 2.0}}}},
      {"lies outside", {"uniform_random", {}, {{"shape", 2}, {"diag_num", 3}}}},
      {"is not below", {"randint", {}, {{"low", 1}, {"high", 1}}}},
      {"is out of range", {"write_to_array", {kX, {"I", Longs({-1})}}}},
      {"does not have 1 operands", einsum("ij,jk")},
      {"is not a term", einsum("i?")},
      {"does not fit", einsum("ijk")},
      {"the dimensions 2 and 3", einsum("ii")},
      {"repeats a label", einsum("ij->ii")},
      {"no operand has", einsum("ij->k")},
  });
}

TEST_CASE("types for which an op makes no sense are refused") {
  const ConstantPtr flags = Make(kBool, {1, 1});
  CheckRefusals(ErrorCode::kUnsupported, {
      {"bool", {"relu", {{"X", flags}}}},
      {"bool", {"reduce_mean", {{"X", flags}}}},
      {"bool", {"matmul_v2", {{"X", flags}, {"Y", flags}}}},
      {"float32", {"bitwise_and", {kX, {"Y", kMatrix}}}},
      {"float32", {"bitwise_not", {kX}}},
      {"int64", {"p_norm", {{"X", Longs({1})}}}},
      {"to tens", {"round", {{"X", Longs({1})}}, {{"decimals", -1}}}},
      {"Reduce is", {"put_along_axis", {kInput, {"Index", flags}, {"Value", flags}}, {{"Reduce", "xor"}}, {"Result"}}},
  });
}

TEST_CASE("results that are too large are refused") {
  CheckRefusals(ErrorCode::kLimit, {
      {"overflows", {"tile", {kX}, {{"repeat_times", Shape{kMost}}}}},
      {"too large", {"expand_v2", {kX}, {{"shape", Shape{kMost, 2, 3}}}}},
      {"overflows", {"reshape2", {kX}, {{"shape", Shape{kMost, 2, -1}}}}},
      {"max_tensor_bytes", {"eye", {}, {{"num_rows", 1'000'000}}}},
      {"too large", {"range", {{"Start", Longs({0})}, {"End", Longs({kMost})}, {"Step", Longs({1})}}}},
      {"rank 10", {"unsqueeze2", {kX}, {{"axes", Shape::Filled(8, 0)}}}},
      {"max_loop_iterations", {"write_to_array", {kX, {"I", Longs({kMost})}}}},
  });
}
// clang-format on

}  // namespace
}  // namespace oarlock::testing
