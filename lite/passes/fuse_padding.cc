#include <algorithm>

#include "lite/ir/data_layout.h"
#include "lite/ops/layers/conv.h"
#include "lite/passes/editor.h"
#include "lite/passes/fusion.h"

namespace oarlock::ir {
namespace {

using Ints = std::vector<int64_t>;

bool IsChannelsFirst(const Node& node) {
  return LayoutOf(node.attrs, "data_format") == DataLayout::kChannelsFirst;
}

// Paddle pads an image as a volume of depth 1: unsqueeze2, pad3d, squeeze2.
void PadWithoutVolume(Editor& editor, const Node& squeeze) {
  const Node* pad = editor.SoleProducer(squeeze.Input("X"));
  if (pad == nullptr || !pad->Is("pad3d") || !IsChannelsFirst(*pad)) return;
  const Node* unsqueeze = editor.Producer(pad->Input("X"));
  if (unsqueeze == nullptr || !unsqueeze->Is("unsqueeze2") ||
      editor.ConstantInts(*unsqueeze, "AxesTensor", "AxesTensorList", "axes") != Ints{2} ||
      editor.ConstantInts(squeeze, "", "axes", "axes") != Ints{2}) {
    return;
  }
  const Ints amounts = editor.ConstantInts(*pad, "Paddings", "", "paddings").value_or(Ints{});
  if (amounts.size() != 6 || amounts[4] != 0 || amounts[5] != 0) return;
  Context& context = editor.context;
  const std::string_view mode = pad->attrs.GetAttr<std::string>("mode", "constant");
  const auto value = pad->attrs.GetAttr<double>("value", 0);
  editor.Replace(squeeze);
  editor.Emit("pad2d", {{"X", unsqueeze->Input("X")}},
              {{"paddings", context.Ints({amounts[2], amounts[3], amounts[0], amounts[1]})},
               {"mode", context.Str(mode)},
               {"pad_value", context.Float(value)}},
              squeeze.outputs[0].value);
}

// The rows and columns of zeros that `pad` puts above, below, before and after an image.
std::optional<Ints> ZerosAround(const Editor& editor, const Node& pad) {
  const bool of_image = pad.Is("pad2d") && IsChannelsFirst(pad) &&
                        pad.attrs.GetAttr<std::string>("mode", "constant") == "constant";
  if (!of_image && !pad.Is("pad")) return std::nullopt;
  const bool zeros = pad.Input("pad_value") != kNoValue
                         ? editor.Number(pad.Input("pad_value")) == 0
                         : pad.attrs.GetAttr<double>("pad_value", 0) == 0;
  Ints amounts = editor.ConstantInts(pad, "Paddings", "", "paddings").value_or(Ints{});
  if (!of_image) {
    if (amounts.size() != 8 || std::count(amounts.begin(), amounts.begin() + 4, 0) != 4) {
      return std::nullopt;
    }
    amounts.erase(amounts.begin(), amounts.begin() + 4);
  }
  const auto is_moderate = [](int64_t amount) { return amount >= 0 && amount < 1024; };
  const bool fits = zeros && amounts.size() == 4 && std::ranges::all_of(amounts, is_moderate);
  return fits ? std::optional(amounts) : std::nullopt;
}

void PadInConvolution(Editor& editor, const Node& conv) {
  const Node* pad = editor.Producer(conv.Input("Input"));
  std::optional<Ints> amounts = pad != nullptr ? ZerosAround(editor, *pad) : std::nullopt;
  if (!amounts) return;
  const ops::ConvAttrs attrs(conv.attrs);
  if (attrs.channels_last || attrs.padding_algorithm == ops::PaddingAlgorithm::kSame) return;
  for (int64_t axis = 0; axis < 2; ++axis) {
    (*amounts)[2 * axis] += attrs.pads_begin[axis];
    (*amounts)[2 * axis + 1] += attrs.pads_end[axis];
  }
  Context& context = editor.context;
  Node padded = conv;
  for (auto& [slot, value] : padded.inputs) {
    if (slot.value() == "Input") value = pad->Input("X");
  }
  padded.attrs = context.With(context.With(conv.attrs, "padding_algorithm", {}), "paddings",
                              context.Ints(*amounts));
  editor.Replace(conv);
  editor.Add(std::move(padded));
}

}  // namespace

bool FusePadding(Graph& graph) {
  const auto pads = [](const Node& node) { return node.type.value().starts_with("pad"); };
  if (std::ranges::none_of(graph.nodes, pads)) return false;
  const bool flattened = RewriteEach(graph, "squeeze2", PadWithoutVolume);
  return RewriteEach(graph, "conv2d", PadInConvolution) || flattened;
}

}  // namespace oarlock::ir
