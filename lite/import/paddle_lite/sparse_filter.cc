// sparse_conv2d is a 1x1 convolution that lists the weights that are not zero, row by row, and the
// distances in bytes between the input channels that they multiply.
#include <algorithm>
#include <numeric>

#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

struct Entry {
  int64_t row;
  int64_t distance;  // From the channel `first_ic`.
  int64_t index;     // In NonZeroWeights.
};

ConstantPtr Stored(OpImport& op, std::string_view slot) {
  const ValueId value = op.Input(slot);
  if (op.graph().ConstantOf(value) == nullptr || !op.scope.source.file().has_weights()) {
    Fail(ErrorCode::kUnsupported, "its {} is not stored in the file", slot);
  }
  return op.graph().values[value].constant;
}

ConstantPtr StoredInts(OpImport& op, std::string_view slot) {
  ConstantPtr stored = Stored(op, slot);
  if (stored->dtype() != DataType::kInt32) Fail(ErrorCode::kInvalidModel, "{} is not int32", slot);
  return stored;
}

struct SparseFilter {
  ConstantPtr weights;
  ConstantPtr ends;
  ConstantPtr steps;
  bool pairs;
};

// Rows come alone or, with flag_semi, in pairs that share their channels. Single float rows are
// padded to a multiple of four entries. OcNonZeros holds where each row ends, and a row's last
// distance, which leads to the next row, is counted from `first_ic`.
std::vector<Entry> ListEntries(const SparseFilter& filter) {
  const Constant& weights = *filter.weights;
  const std::vector<int64_t> ends = filter.ends->ToInts();
  const std::vector<int64_t> steps = filter.steps->ToInts();
  const int64_t rows = std::ssize(ends);
  const int64_t multiple = !filter.pairs && weights.dtype() == DataType::kFloat32 ? 4 : 1;
  std::vector<Entry> entries;
  int64_t at = 0;
  int64_t index = 0;
  int64_t distance = 0;
  for (int64_t row = 0, group = 0; row < rows; ++group) {
    const int64_t height = filter.pairs && row + 1 < rows ? 2 : 1;
    const int64_t end = ends[group];
    if (end < at || end > std::ssize(steps) ||
        (end - at) * height > weights.shape().size() - index) {
      Fail(ErrorCode::kInvalidModel, "OcNonZeros does not fit Diffs and NonZeroWeights");
    }
    for (; at < end; ++at) {
      for (int64_t i = 0; i < height; ++i) entries.push_back({row + i, distance, index++});
      distance = at + 1 == end ? steps[at] : distance + steps[at];
    }
    for (; at % multiple != 0; ++at) ++index;
    row += height;
  }
  return entries;
}

// The channels of `x`, or 0 if the nodes before it do not tell.
int64_t ChannelsOf(const Graph& graph, ValueId x) {
  static constexpr std::string_view kKeepChannels[] = {
      "batch_norm", "clip",  "hard_sigmoid", "hard_swish", "leaky_relu",      "pool2d",
      "prelu",      "relu",  "relu6",        "round",      "elementwise_add", "elementwise_mul",
      "scale",      "swish", "sigmoid",      "tanh",       "quantize_levels", "dequantize_levels"};
  constexpr size_t kReach = 256;  // Keeps import linear.
  const auto nodes = std::span(graph.nodes).last(std::min(kReach, graph.nodes.size()));
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->outputs.empty() || node->outputs[0].value != x) continue;
    if (node->Is("conv2d")) {
      const Constant* filter = graph.ConstantOf(node->Input("Filter"));
      return filter != nullptr && filter->shape().rank() == 4 ? filter->shape()[0] : 0;
    }
    x = node->Input("X");
    if (x == kNoValue || std::ranges::count(kKeepChannels, node->type.value()) == 0) return 0;
  }
  const std::optional<Shape>& declared = graph.values[x].shape;
  return declared && declared->rank() == 4 ? std::max<int64_t>((*declared)[1], 0) : 0;
}

// The bytes of one channel when the file was made, which it does not record. They divide every
// distance. The greatest such number is the answer if half of it would overrun the channels, or if
// a declared shape agrees; those may belong to another tensor of the same name.
int64_t ChannelBytes(OpImport& op, std::span<const Entry> entries, int64_t element, int64_t first,
                     int64_t channels) {
  int64_t common = 0;
  int64_t low = 0;
  int64_t high = 0;
  int64_t sign = 1;  // An open dimension counted as -1.
  for (size_t i = 0; i < entries.size(); ++i) {
    common = std::gcd(common, entries[i].distance);
    low = std::min(low, entries[i].distance);
    high = std::max(high, entries[i].distance);
    const bool same_row = i > 0 && entries[i].row <= entries[i - 1].row;
    if (same_row && entries[i].distance < entries[i - 1].distance) sign = -1;
  }
  if (common == 0) return 1;
  if (sign < 0) std::tie(low, high) = std::pair(-high, -low);
  if (common == element || first + 2 * (low / common) < 0 ||
      (channels > 0 && first + 2 * (high / common) >= channels)) {
    return sign * common;
  }
  for (const std::string_view name : {op.InputName("Input"), op.OutputName("Output")}) {
    const std::optional<VarDesc> declared = op.scope.source.FindVar(op.block, name);
    const auto shape = declared ? declared->shape() : std::nullopt;
    if (!shape || shape->size() != 4) continue;
    const int64_t bytes = CheckedMul(CheckedMul((*shape)[2], (*shape)[3]), element);
    if (bytes == sign * common) return bytes;
  }
  Fail(ErrorCode::kUnsupported, "the file does not tell which channels its weights belong to");
}

}  // namespace

ConstantPtr DenseFilter(OpImport& op, ValueId& input) {
  const ConstantPtr weights = Stored(op, "NonZeroWeights");
  const ConstantPtr ends = StoredInts(op, "OcNonZeros");
  const ConstantPtr steps = StoredInts(op, "Diffs");
  const SparseFilter filter = {weights, ends, steps, op.Take<bool>("flag_semi", false)};
  const int64_t rows = ends->shape().size();
  const auto element = static_cast<int64_t>(SizeOf(weights->dtype()));
  const int64_t first = op.Take<int>("first_ic");
  const std::vector<Entry> entries = ListEntries(filter);
  const int64_t channels = ChannelsOf(op.graph(), input);
  const int64_t channel_bytes = ChannelBytes(op, entries, element, first, channels);

  int64_t columns = std::max<int64_t>(channels, 1);
  for (const Entry& entry : entries) {
    const int64_t column = first + entry.distance / channel_bytes;
    if (column < 0 || (channels > 0 && column >= channels)) {
      Fail(ErrorCode::kInvalidModel, "Diffs leads to channel {}, which the input lacks", column);
    }
    columns = std::max(columns, column + 1);
  }
  if (channels == 0) {
    Context& context = op.context();
    input = op.Emit("slice", {{"Input", input}},
                    {{"axes", context.Ints({1})},
                     {"starts", context.Ints({0})},
                     {"ends", context.Ints({columns})}});
  }
  const Shape shape = {rows, columns, 1, 1};
  const int64_t bytes = ByteSize(weights->dtype(), shape);
  if (ByteSize(DataType::kFloat32, shape) > op.scope.source.file().limits().max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "a filter of shape {} is larger than max_tensor_bytes", shape);
  }
  // The entries are listed again, not kept: many ops may share one long list.
  return Constant::Lazy(weights->dtype(), shape, [=](void* dense) {
    const Buffer listed(weights->byte_size());
    weights->CopyTo(listed.data());
    auto* out = static_cast<std::byte*>(dense);
    std::fill_n(out, bytes, std::byte{0});
    for (const Entry& entry : ListEntries(filter)) {
      const int64_t position = entry.row * columns + first + entry.distance / channel_bytes;
      std::copy_n(listed.data() + entry.index * element, element, out + position * element);
    }
  });
}

}  // namespace oarlock::ir
