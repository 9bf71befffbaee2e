#include "tools/cli/print/op_listing.h"

#include <algorithm>
#include <map>

#include "lite/analysis/steps.h"
#include "lite/analysis/type_names.h"

namespace oarlock::cli {
namespace {

constexpr size_t kShortList = 8;
constexpr size_t kShortText = 60;
constexpr size_t kLineWidth = 100;

struct AttrToText {
  std::string operator()(std::string_view text) const {
    return fmt::format("\"{}\"", full ? std::string(text) : Shorten(text, kShortText));
  }
  std::string operator()(const Scalar& scalar) const { return std::visit(*this, scalar); }
  std::string operator()(std::complex<double> number) const {
    return fmt::format("{}{:+}i", number.real(), number.imag());
  }
  template <typename T>
  std::string operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return fmt::format("{}", value);
    } else {
      std::vector<std::string> items;
      for (size_t i = 0; i < value.size(); ++i) {
        if (!full && (i == kShortList || Join(items).size() > kShortText)) {
          items.push_back(fmt::format("... {} in all", value.size()));
          break;
        }
        items.push_back((*this)(value[i]));
      }
      return fmt::format("[{}]", Join(items));
    }
  }

  bool full;
};

struct AttrToJson {
  Json operator()(std::string_view text) const { return text; }
  Json operator()(const Scalar& scalar) const { return std::visit(*this, scalar); }
  Json operator()(std::complex<double> number) const {
    return Json::Object({{"real", number.real()}, {"imag", number.imag()}});
  }
  template <typename T>
  Json operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else {
      Json items = Json::Array();
      for (const auto item : value) items.Add((*this)(item));
      return items;
    }
  }
};

// What the op reads from the weights' file, or would if that were there.
int64_t WeightBytes(const ModelFile& model, OpDesc op) {
  int64_t bytes = 0;
  for (const SlotDesc slot : op.inputs()) {
    for (const std::string_view name : slot.arguments()) {
      if (const ParamDesc* param = model.FindParam(name))
        bytes += static_cast<int64_t>(param->byte_size());
      const std::optional<VarDesc> var = model.program().block(0).FindVar(name);
      if (model.has_weights() || !var || !var->persistable() || !var->dtype() || !var->shape() ||
          std::ranges::any_of(*var->shape(), [](int64_t dim) { return dim < 0; })) {
        continue;
      }
      bytes = CheckedAdd(bytes, ByteSize(*var->dtype(), Shape(*var->shape())));
    }
  }
  return bytes;
}

// Prints "  title  a  b  c" in lines that fit.
void PrintWrapped(std::string_view title, std::span<const std::string> items,
                  const Console& console) {
  std::string line;
  for (size_t i = 0; i < items.size(); ++i) {
    if (line.empty()) line = fmt::format("      {:<5}", std::exchange(title, ""));
    line += "  " + items[i];
    if (i + 1 == items.size() || line.size() + items[i + 1].size() + 2 > kLineWidth) {
      console.Line(std::exchange(line, ""));
    }
  }
}

std::vector<std::string> SlotTexts(DescRange<SlotDesc> slots) {
  std::vector<std::string> texts;
  for (const SlotDesc slot : slots) {
    const std::vector<std::string> names(slot.arguments().begin(), slot.arguments().end());
    if (!names.empty()) texts.push_back(fmt::format("{}={}", slot.name(), Join(names, ",")));
  }
  return texts;
}

Json SlotsToJson(DescRange<SlotDesc> slots) {
  Json json = Json::Object();
  for (const SlotDesc slot : slots) json.Set(slot.name(), Json::Array(slot.arguments()));
  return json;
}

std::string OutputTypes(const ListedOp& listed) {
  if (!listed.cost) return listed.unsized ? "?" : "";
  std::vector<std::string> types;
  for (const analysis::SizedValue& output : listed.cost->outputs) {
    types.push_back(analysis::TypeOf(output.dtype, output.shape));
  }
  return Join(types);
}

std::string NumberOf(const ListedOp& listed) {
  return analysis::OpNumber(static_cast<int64_t>(listed.block), static_cast<int64_t>(listed.index));
}

using OpsByOrigin = std::map<std::pair<int64_t, int64_t>, ListedOp*>;

void AddGraph(const OpsByOrigin& ops, const ir::Graph& graph, const analysis::Costs& costs) {
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Graph& region : node.regions) AddGraph(ops, region, costs);
    const auto found = ops.find({node.origin.block, node.origin.op});
    if (found == ops.end()) continue;
    ListedOp& listed = *found->second;
    const analysis::NodeCost* cost = costs.Find(graph, node);
    listed.unsized = cost == nullptr && !listed.cost;
    if (cost == nullptr) continue;
    listed.cost =
        analysis::NodeCost{cost->outputs, cost->flops + (listed.cost ? listed.cost->flops : 0)};
  }
}

}  // namespace

std::vector<ListedOp> ListOps(const ModelFile& model) {
  std::vector<ListedOp> listed;
  for (const BlockDesc& block : model.program().blocks()) {
    size_t index = 0;
    for (const OpDesc op : block.ops()) {
      listed.push_back({block.index(), index++, op, WeightBytes(model, op)});
    }
  }
  return listed;
}

void AddCosts(std::span<ListedOp> ops, const ir::Graph& graph, const analysis::Costs& costs) {
  OpsByOrigin by_origin;
  for (ListedOp& listed : ops) by_origin[{listed.block, listed.index}] = &listed;
  AddGraph(by_origin, graph, costs);
}

void PrintOps(std::span<const ListedOp> ops, bool full, const Console& console) {
  for (const ListedOp& listed : ops) {
    console.Line(fmt::format("{:>4}  {}", NumberOf(listed), listed.op.type()), Style::kCyan);
    PrintWrapped("in", SlotTexts(listed.op.inputs()), console);
    PrintWrapped("out", SlotTexts(listed.op.outputs()), console);
    std::vector<std::string> attrs;
    for (const AttrDesc attr : listed.op.attrs()) {
      const bool hidden = !full && attr.name() == "op_callstack";
      attrs.push_back(
          fmt::format("{}={}", attr.name(), hidden ? "[...]" : attr.Visit(AttrToText{full})));
    }
    PrintWrapped("attrs", attrs, console);
  }
}

void PrintCosts(std::span<const ListedOp> ops, const Console& console) {
  double most = 0;
  for (const ListedOp& listed : ops) most = std::max(most, listed.cost ? listed.cost->flops : 0);
  Table table({">op", "type", "output", "shape", ">weights", ">FLOPs", ""});
  for (const ListedOp& listed : ops) {
    const double flops = listed.cost ? listed.cost->flops : 0;
    const bool named = listed.cost && !listed.cost->outputs.empty();
    table.Add({NumberOf(listed), std::string(listed.op.type()),
               named ? listed.cost->outputs[0].name : "", OutputTypes(listed),
               listed.weight_bytes > 0 ? FormatBytes(listed.weight_bytes) : "",
               flops > 0 ? FormatCount(flops) : "", Bar(flops / most, 10)});
  }
  table.Print(console);
}

Json OpsToJson(std::span<const ListedOp> ops) {
  Json json = Json::Array();
  for (const ListedOp& listed : ops) {
    Json attrs = Json::Object();
    for (const AttrDesc attr : listed.op.attrs()) attrs.Set(attr.name(), attr.Visit(AttrToJson{}));
    Json op = Json::Object({{"block", listed.block},
                            {"index", listed.index},
                            {"type", listed.op.type()},
                            {"inputs", SlotsToJson(listed.op.inputs())},
                            {"outputs", SlotsToJson(listed.op.outputs())},
                            {"attrs", std::move(attrs)},
                            {"weight_bytes", listed.weight_bytes}});
    if (listed.cost) {
      Json results = Json::Array();
      for (const analysis::SizedValue& output : listed.cost->outputs) {
        results.Add(Json::Object({{"name", output.name},
                                  {"dtype", NameOf(output.dtype)},
                                  {"shape", Json::Array(output.shape)}}));
      }
      op.Set("results", std::move(results));
      op.Set("flops", listed.cost->flops);
    }
    json.Add(std::move(op));
  }
  return json;
}

}  // namespace oarlock::cli
