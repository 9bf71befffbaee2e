// The delegate's kernels. Each reads the slot X, and Y if it has two inputs, and writes Out. Images
// are NHWC.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "lite/delegates/xnnpack/operator.h"
#include "lite/ops/math/unary.h"

namespace oarlock::xnnpack {

using KernelPtr = std::shared_ptr<const runtime::Kernel>;

// Makes a kernel of a function that takes the KernelContext.
template <typename Function>
KernelPtr MakeKernel(Function function) {
  struct Kernel final : runtime::Kernel {
    explicit Kernel(Function body) : run(std::move(body)) {}
    void Run(runtime::KernelContext& op) const override { run(op); }
    Function run;
  };
  return std::make_shared<Kernel>(std::move(function));
}

// These have weights, and take their attributes from the step's node. `bias` may be null.
KernelPtr Convolution(ConstantPtr filter, ConstantPtr bias, OperatorOptions options);
KernelPtr TransposedConvolution(ConstantPtr filter, ConstantPtr bias, OperatorOptions options);
KernelPtr FullyConnected(ConstantPtr weights, OperatorOptions options);
KernelPtr Prelu(ConstantPtr slopes, uint32_t flags);  // One for each of the last axis.

// For these the step's node is the op with its layout set to NHWC, so that its reference kernel can
// take the few shapes that XNNPACK would get wrong or refuse.
KernelPtr Pool(uint32_t flags);
KernelPtr BilinearResize(uint32_t flags);
KernelPtr NearestResize();

KernelPtr Softmax(uint32_t flags);  // Along the last axis.

// Those of a relu, or of a clip that XNNPACK can do.
std::optional<OperatorOptions> BoundsOf(const ops::Unary& unary);
// Whether one operator computes it.
bool HasOperator(const ops::Unary& unary);
KernelPtr Unary(const ops::Unary& unary, uint32_t flags);

// `type` is elementwise_add or the like. Only add, sub, mul and div can bound their outputs. The
// ranks must be at most XNN_MAX_TENSOR_DIMS unless an operand has one element.
KernelPtr Binary(std::string_view type, OperatorOptions options);
// Multiplies an image by Y, which must have one value for each channel.
KernelPtr ScaleChannels();

KernelPtr ToChannelsLast();
KernelPtr ToChannelsFirst();

}  // namespace oarlock::xnnpack
