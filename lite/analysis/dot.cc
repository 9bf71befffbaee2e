#include "lite/analysis/dot.h"

#include <algorithm>
#include <map>
#include <set>

#include "lite/analysis/steps.h"
#include "lite/analysis/type_names.h"
#include "model_parser/base/text.h"

namespace oarlock::analysis {
namespace {

constexpr size_t kLongestLine = 40;

// Lines of text as one quoted label.
std::string Label(std::span<const std::string> lines) {
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    std::string& text = escaped.emplace_back();
    for (const char c : Shorten(line, kLongestLine)) {
      if (c == '"' || c == '\\') text += '\\';
      text += c == '&' ? "&amp;" : std::string(1, c);
    }
  }
  return fmt::format("\"{}\"", Join(escaped, "\\n"));
}

std::string Dims(std::span<const int64_t> dims) {
  std::vector<std::string> texts;
  for (const int64_t dim : dims) texts.push_back(std::to_string(dim));
  return Join(texts, "×");
}

std::string_view ColorOf(std::string_view type) {
  static const std::pair<std::string_view, std::string_view> kFamilies[] = {
      {"*conv* mul matmul* fc bmm rnn lstm gru* lookup_table*", "#bcd7f5"},
      {"*pool* reduce_* *interp*", "#c7e9c0"},
      {"*_norm* *quantize* calib*", "#dadaeb"},
      {"*relu* *sigmoid *swish tanh gelu silu *softmax clip", "#fdd9b5"},
      {"*elementwise_* add subtract multiply divide scale sum", "#fff3b0"},
      {"if while", "#f7b6d2"}};
  for (const auto& [patterns, color] : kFamilies) {
    if (MatchesAny(Split(patterns, ' '), type)) return color;
  }
  return "#eeeeee";
}

// The attributes that tell most about a layer.
std::string Settings(const ir::Node& node) {
  std::vector<std::string> parts;
  if (const auto kind = node.attrs.Find("pooling_type").As<ir::StrAttribute>()) {
    parts.emplace_back(kind.value());
  }
  const auto strides = node.attrs.Find("strides").As<ir::IntsAttribute>().values();
  if (std::ranges::any_of(strides, [](int64_t stride) { return stride != 1; })) {
    parts.push_back("stride " + Dims(strides));
  }
  const auto groups = node.attrs.Find("groups").As<ir::IntAttribute>();
  if (groups && groups.value() > 1) parts.push_back(fmt::format("{} groups", groups.value()));
  return Join(parts);
}

class Drawing {
 public:
  Drawing(const ModelFile& model, const Costs& costs, const OpFilter& filter)
      : model_(model), costs_(costs), filter_(filter) {}

  std::string Draw(const ir::Graph& graph) {
    Sources sources(graph.values.size());
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      sources[graph.inputs[i]].box = AddPort(model_.inputs()[i]);
    }
    AddNodes(graph, sources, "");
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      Connect(sources[graph.outputs[i]], AddPort(model_.outputs()[i]));
    }
    return Text();
  }

 private:
  struct Box {
    std::vector<std::string> lines;
    std::string style;
    std::string region;  // The number of the op whose region holds it.
    bool chosen;
  };
  struct Source {
    int box = -1;  // -1 for a value that depends on no input.
    std::string shape;
  };
  using Sources = std::vector<Source>;

  int AddPort(const Port& port) {
    boxes_.push_back({{port.name, TypeOf(port)},
                      R"(fillcolor="#444444", fontcolor=white)",
                      "",
                      filter_.empty()});
    return static_cast<int>(boxes_.size()) - 1;
  }

  int AddBox(const ir::Node& node, const std::string& region) {
    const ir::Origin& origin = node.origin;
    const bool chosen =
        filter_.empty() ||
        (origin.op >= 0 && filter_.Accepts(model_.program().block(origin.block).ops()[origin.op]));
    const std::string_view type = node.FileType();
    boxes_.push_back({{fmt::format("{}  {}", OpNumber(node), type)},
                      fmt::format("fillcolor=\"{}\"", ColorOf(type)),
                      region,
                      chosen});
    return static_cast<int>(boxes_.size()) - 1;
  }

  void Connect(const Source& from, int to) {
    if (from.box >= 0 && from.box != to) edges_.try_emplace({from.box, to}, from.shape);
  }

  void AddNodes(const ir::Graph& graph, Sources& sources, const std::string& region) {
    std::map<std::string, int> box_of_op;
    for (const ir::Node& node : graph.nodes) {
      if (node.regions.empty() && std::ranges::none_of(node.inputs, [&](ir::Operand input) {
            return sources[input.value].box >= 0;
          })) {
        continue;
      }
      const bool is_new = node.origin.op < 0 || !box_of_op.contains(OpNumber(node));
      if (is_new) box_of_op[OpNumber(node)] = AddBox(node, region);
      const int box = box_of_op[OpNumber(node)];
      Annotate(graph, node, is_new, boxes_[box].lines);
      for (const ir::Operand& input : node.inputs) Connect(sources[input.value], box);

      const NodeCost* cost = costs_.Find(graph, node);
      for (const ir::Operand& output : node.outputs) {
        sources[output.value].box = box;
        if (cost == nullptr) continue;
        const auto sized =
            std::ranges::find(cost->outputs, graph.values[output.value].name, &SizedValue::name);
        if (sized != cost->outputs.end()) sources[output.value].shape = Dims(sized->shape.dims());
      }
      for (const ir::Graph& inner : node.regions) {
        Sources inner_sources(inner.values.size());
        for (const ir::ValueId input : inner.inputs) inner_sources[input].box = box;
        AddNodes(inner, inner_sources,
                 fmt::format("{} {}", boxes_[box].lines[0], RoleOf(node, inner)));
      }
    }
  }

  static std::string_view RoleOf(const ir::Node& node, const ir::Graph& region) {
    if (node.Is("while")) return "(body)";
    return &region == node.regions.data() ? "(then)" : "(else)";
  }

  static void Annotate(const ir::Graph& graph, const ir::Node& node, bool is_first,
                       std::vector<std::string>& lines) {
    constexpr size_t kMostLines = 6;
    std::vector<std::string> added = {Settings(node)};
    if (!is_first) added.insert(added.begin(), fmt::format("+ {}", node.type.value()));
    for (const ir::Operand& input : node.inputs) {
      const Constant* weight = graph.ConstantOf(input.value);
      if (weight == nullptr || weight->shape().rank() < 2 || !node.regions.empty()) continue;
      added.push_back(fmt::format("{} {}", input.slot.value(), Dims(weight->shape().dims())));
    }
    for (const std::string& line : added) {
      if (!line.empty() && lines.size() < kMostLines) lines.push_back(line);
    }
  }

  std::string Text() const {
    std::set<int> shown;
    std::string edges;
    for (const auto& [ends, shape] : edges_) {
      if (!boxes_[ends.first].chosen && !boxes_[ends.second].chosen) continue;
      shown.insert({ends.first, ends.second});
      const std::string label = " " + shape;
      edges += fmt::format("  n{} -> n{}{};\n", ends.first, ends.second,
                           shape.empty() ? "" : fmt::format(" [label={}]", Label({&label, 1})));
    }
    std::map<std::string, std::string> regions;
    for (int i = 0; i < std::ssize(boxes_); ++i) {
      const Box& box = boxes_[i];
      if (!box.chosen && !shown.contains(i)) continue;
      regions[box.region] += fmt::format("  n{} [label={}, {}];\n", i, Label(box.lines),
                                         box.chosen ? box.style : "fillcolor=white, color=gray");
    }
    std::string text =
        "digraph model {\n"
        "  graph [fontname=Helvetica, fontsize=11, labelloc=b, ranksep=0.25, nodesep=0.3];\n"
        "  node [shape=box, style=\"rounded,filled\", color=\"#777777\", fontname=Helvetica, "
        "fontsize=11, height=0.3];\n"
        "  edge [color=\"#777777\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n";
    int clusters = 0;
    for (const auto& [region, boxes] : regions) {
      text += region.empty() ? boxes
                             : fmt::format("  subgraph cluster_{} {{\n  label={};\n{}  }}\n",
                                           clusters++, Label({&region, 1}), boxes);
    }
    return text + edges + "}\n";
  }

  const ModelFile& model_;
  const Costs& costs_;
  const OpFilter& filter_;
  std::vector<Box> boxes_;
  std::map<std::pair<int, int>, std::string> edges_;
};

}  // namespace

std::string ToDot(const ModelFile& model, const ir::Graph& graph, const Costs& costs,
                  const OpFilter& filter) {
  return Drawing(model, costs, filter).Draw(graph);
}

}  // namespace oarlock::analysis
