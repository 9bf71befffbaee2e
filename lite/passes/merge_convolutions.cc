#include <algorithm>
#include <numeric>

#include "lite/ops/common/matrix_product.h"
#include "lite/ops/layers/conv.h"
#include "lite/passes/editor.h"
#include "lite/passes/fusion.h"

namespace oarlock::ir {
namespace {

// Merging two in a row multiplies their filters when the model is loaded. This many multiply-adds
// take a few milliseconds.
constexpr double kMostMergingWork = 3e7;

// A float32 convolution of an NCHW image, with constant weights and explicit paddings.
struct Conv {
  static std::optional<Conv> Of(const Graph& graph, const Node* node) {
    if (node == nullptr || !node->Is("conv2d") || !graph.TypeOf(node->Input("Input")).IsFloat()) {
      return std::nullopt;
    }
    const ValueId filter = node->Input("Filter");
    const ValueId bias = node->Input("Bias");
    if (graph.ConstantOf(filter) == nullptr || !graph.TypeOf(filter).IsFloatImage()) {
      return std::nullopt;
    }
    Conv conv{node, ops::ConvAttrs(node->attrs), graph.values[filter].constant,
              bias != kNoValue ? graph.values[bias].constant : nullptr};
    const bool bias_fits =
        bias == kNoValue || (conv.bias != nullptr && graph.TypeOf(bias).IsFloat() &&
                             conv.bias->shape().size() == conv.shape()[0]);
    const bool fits = bias_fits && conv.filter->byte_size() > 0 && !conv.attrs.channels_last &&
                      conv.attrs.padding_algorithm != ops::PaddingAlgorithm::kSame;
    return fits ? std::optional(conv) : std::nullopt;
  }

  const Shape& shape() const { return filter->shape(); }
  std::vector<float> Biases() const {
    return bias != nullptr ? bias->ToFloats() : std::vector<float>(shape()[0]);
  }

  const Node* node;
  ops::ConvAttrs attrs;
  ConstantPtr filter;
  ConstantPtr bias;  // May be null.
};

// Puts `like`, with other weights, in the place of `node`.
void ReplaceBy(Editor& editor, const Node& node, const Conv& like, ConstantPtr filter,
               const std::vector<float>& biases) {
  editor.Replace(node);
  const ValueId weights = editor.NewValue(std::move(filter));
  const ValueId bias = editor.NewValue(Constant::Of({std::ssize(biases)}, biases));
  Node merged = editor.graph.MakeNode(
      "conv2d", {{"Input", like.node->Input("Input")}, {"Filter", weights}, {"Bias", bias}},
      {{"Output", node.outputs[0].value}}, like.node->attrs);
  merged.origin = like.node->origin;
  editor.Add(std::move(merged));
}

// The row and column of the larger filter at which the smaller starts, if for every input each of
// its windows lies there.
std::optional<Shape> PlaceInside(const Conv& larger, const Conv& smaller) {
  if (larger.node->Input("Input") != smaller.node->Input("Input") ||
      larger.shape().Slice(0, 2) != smaller.shape().Slice(0, 2) ||
      larger.attrs.groups != smaller.attrs.groups ||
      larger.attrs.strides != smaller.attrs.strides) {
    return std::nullopt;
  }
  Shape place;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t dilation = larger.attrs.dilations[axis];
    const int64_t taps = smaller.shape()[2 + axis];
    const int64_t before = larger.attrs.pads_begin[axis] - smaller.attrs.pads_begin[axis];
    const int64_t after = larger.attrs.pads_end[axis] - smaller.attrs.pads_end[axis];
    if (before < 0 || after < 0 || before % dilation != 0 || after % dilation != 0 ||
        (before + after) / dilation != larger.shape()[2 + axis] - taps ||
        (taps > 1 && smaller.attrs.dilations[axis] != dilation)) {
      return std::nullopt;
    }
    place.push_back(before / dilation);
  }
  return place;
}

ConstantPtr AddFilters(const ConstantPtr& larger, const ConstantPtr& smaller, const Shape& place) {
  return Constant::Lazy(DataType::kFloat32, larger->shape(), [=](void* out) {
    larger->CopyTo(out);
    const Shape& to = larger->shape();
    const Shape& from = smaller->shape();
    const std::vector<float> taps = smaller->ToFloats();
    for (int64_t row = 0; row < from.Product(0, 3); ++row) {
      float* sums = static_cast<float*>(out) +
                    (row / from[2] * to[2] + row % from[2] + place[0]) * to[3] + place[1];
      std::transform(sums, sums + from[3], &taps[row * from[3]], sums, std::plus());
    }
  });
}

void MergeParallel(Editor& editor, const Node& add) {
  auto x = Conv::Of(editor.graph, editor.SoleProducer(add.Input("X")));
  auto y = Conv::Of(editor.graph, editor.SoleProducer(add.Input("Y")));
  if (!x || !y || add.attrs.GetAttr<int64_t>("axis", -1) != -1) return;
  if (x->shape().size() < y->shape().size()) std::swap(x, y);
  const std::optional<Shape> place = PlaceInside(*x, *y);
  if (!place) return;
  std::vector<float> biases = x->Biases();
  std::ranges::transform(biases, y->Biases(), biases.begin(), std::plus());
  ReplaceBy(editor, add, *x, AddFilters(x->filter, y->filter, *place), biases);
}

// A 1x1 convolution after another convolution.
void MergeInRow(Editor& editor, const Node& node) {
  const Node* before = editor.SoleProducer(node.Input("Input"));
  const auto first = Conv::Of(editor.graph, before);
  const auto second = first ? Conv::Of(editor.graph, &node) : std::nullopt;
  if (!first || !second || first->attrs.groups != 1 || second->attrs.groups != 1 ||
      second->shape().Slice(1, 4) != Shape{first->shape()[0], 1, 1} ||
      second->attrs.strides != Shape{1, 1} || second->attrs.pads_begin != Shape{0, 0} ||
      second->attrs.pads_end != Shape{0, 0}) {
    return;
  }
  const int64_t outputs = second->shape()[0];
  const int64_t middle = first->shape()[0];
  const int64_t depth = first->shape().Product(1, 4);
  const double merged = static_cast<double>(outputs) * static_cast<double>(depth);
  if (merged >= static_cast<double>(first->shape().size() + second->shape().size()) ||
      merged * static_cast<double>(middle) > kMostMergingWork) {
    return;
  }
  const std::vector<float> mix = second->filter->ToFloats();
  const std::vector<float> offsets = first->Biases();
  std::vector<float> biases = second->Biases();
  for (int64_t i = 0; i < outputs; ++i) {
    biases[i] = std::inner_product(offsets.begin(), offsets.end(), &mix[i * middle], biases[i]);
  }
  Shape shape = first->shape();
  shape[0] = outputs;
  const auto multiply = [=, left = second->filter, right = first->filter](void* out) {
    ops::MultiplyMatrices(outputs, depth, middle, left->ToFloats().data(), right->ToFloats().data(),
                          static_cast<float*>(out));
  };
  ReplaceBy(editor, node, *first, Constant::Lazy(DataType::kFloat32, shape, multiply), biases);
}

}  // namespace

bool MergeConvolutions(Graph& graph) {
  // Each round merges one more term of a sum.
  constexpr int kMostRounds = 8;
  int rounds = 0;
  while (rounds < kMostRounds && RewriteEach(graph, "elementwise_add", MergeParallel)) ++rounds;
  return RewriteEach(graph, "conv2d", MergeInRow) || rounds > 0;
}

}  // namespace oarlock::ir
