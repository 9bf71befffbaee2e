// Tensor arrays. They are sliced and joined by the same kernels as tensors.
#include "lite/ops/common/arguments.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Writing past the end leaves empty members in between.
void WriteToArray(OpContext& op) {
  const Tensor& x = op.Input("X");
  const int64_t index = op.IntValue(op.Input("I"));
  Require(index >= 0, "index {} is out of range for a tensor array", index);
  const Limits& limits = op.limits();
  if (index > limits.max_loop_iterations) {
    Fail(ErrorCode::kLimit, "the array index {} is above max_loop_iterations, which is {}", index,
         limits.max_loop_iterations);
  }
  const Tensor* array = op.OptionalInput("Array");
  Tensor& out =
      array != nullptr ? op.OutputOver("Out", *array, {0}) : op.Output("Out", x.dtype, {0});
  out.dtype = x.dtype;
  TensorArray& members = out.members;
  if (index > std::ssize(members)) {
    const ConstantPtr empty = op.NewMember(x.dtype, {0}, x.bytes);
    while (index > std::ssize(members)) members.push_back(empty);
  }
  if (index == std::ssize(members)) {
    members.push_back(op.NewMember(x.dtype, x.shape, x.bytes));
  } else {
    members.Replace(index, op.NewMember(x.dtype, x.shape, x.bytes));
  }

  if (const int64_t bytes = members.byte_size(); bytes > limits.max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "a tensor array has {} bytes; max_tensor_bytes is {}", bytes,
         limits.max_tensor_bytes);
  }
}

void OutputMember(OpContext& op, const Constant& member) {
  Tensor& out = op.Output("Out", member.dtype(), member.shape());
  ConvertElements(member.dtype(), member.data(), out.dtype, out.bytes, out.size());
}

void ReadFromArray(OpContext& op) {
  const auto& members = op.Input("X").members;
  OutputMember(op, *members[NormalizeIndex(op.IntValue(op.Input("I")), std::ssize(members))]);
}

// Out is the member at `index`, and Array holds the others.
void PopFromArray(OpContext& op) {
  const Tensor& array = op.Input("X");
  const int64_t index = NormalizeIndex(op.Attr<int64_t>("index"), std::ssize(array.members));
  OutputMember(op, *array.members[index]);
  op.OutputOver("Array", array, {0}).members.Erase(index);
}

void ArrayLength(OpContext& op) {
  Tensor& out = op.Output("Out", DataType::kInt64, {1});
  if (op.computing()) *out.data<int64_t>() = std::ssize(op.Input("X").members);
}

// A write past the end leaves members of the shape [0], so their rank is never certain.
void WriteToArrayTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const ir::Type written{.members = {{x.dtype, op.Likely(x.rank)}}};
  op.AllOutputs({x.dtype, 1, 0, Either(op.Input("Array"), written).members});
}

void ReadFromArrayTypes(TypeContext& op) {
  const ir::Type::Members members = op.main().members.value_or(ir::Type::Members{});
  op.AllOutputs({members.dtype, members.rank});
}

void PopFromArrayTypes(TypeContext& op) {
  ReadFromArrayTypes(op);
  op.Output("Array", op.main());
}

void ArrayLengthTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, 1, 1}); }

}  // namespace

std::span<const OpDef> TensorArrayOps() {
  static constexpr OpDef kOps[] = {
      {"write_to_array", "X I Array", "Out", WriteToArray, WriteToArrayTypes, MovesData,
       kSizedInRun},
      {"read_from_array", "X I", "Out", ReadFromArray, ReadFromArrayTypes, MovesData, kSizedInRun},
      {"array_pop", "X; index", "Out Array", PopFromArray, PopFromArrayTypes, MovesData,
       kSizedInRun},
      {"lod_array_length", "X", "Out", ArrayLength, ArrayLengthTypes, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
