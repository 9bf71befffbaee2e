#include "lite/delegates/plan_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model_parser/base/text.h"

namespace oarlock::delegates {
namespace {

using Json = nlohmann::ordered_json;
using runtime::Assignment;
using runtime::Plan;

constexpr std::string_view kReference = "reference";

// For each node, the plans of its regions.
std::vector<std::span<const Plan>> RegionsOf(const Plan& plan) {
  std::vector<std::span<const Plan>> regions(plan.graph.nodes.size());
  for (const runtime::Step& step : plan.steps) {
    if (!step.regions.empty()) regions[step.replaces.front()] = step.regions;
  }
  return regions;
}

// Returns the number of nodes that no delegate took.
int64_t CountUses(const Plan& plan, std::vector<DelegateUse>& uses) {
  int64_t left = std::ssize(plan.assignments);
  for (const std::string& name : plan.delegates) {
    auto use = std::ranges::find(uses, name, &DelegateUse::name);
    if (use == uses.end()) use = uses.insert(use, {name});
    int partitions = 0;
    for (const Assignment& assignment : plan.assignments) {
      if (assignment.delegate != name) continue;
      ++use->nodes;
      --left;
      partitions = std::max(partitions, assignment.partition + 1);
    }
    use->partitions += partitions;
  }
  for (const runtime::Step& step : plan.steps) {
    for (const Plan& region : step.regions) left += CountUses(region, uses);
  }
  return left;
}

std::string_view FirstOutput(const Plan& plan, const ir::Node& node) {
  if (node.outputs.empty()) return "";
  return plan.graph.values[node.outputs.front().value].name;
}

// A step that copies values to a device or from one.
struct Transfer {
  std::string_view step;
  std::vector<std::string> values;
};

void FindTransfers(const Plan& plan, std::vector<Transfer>& transfers) {
  for (const runtime::Step& step : plan.steps) {
    for (const Plan& region : step.regions) FindTransfers(region, transfers);
    if (!step.replaces.empty() ||
        runtime::ReadsFromDevice(plan, step) == runtime::WritesToDevice(plan, step)) {
      continue;
    }
    Transfer& transfer = transfers.emplace_back(Transfer{step.node.type.value()});
    for (const ir::Operand& output : step.node.outputs) {
      transfer.values.push_back(plan.graph.values[output.value].name);
    }
  }
}

std::vector<Transfer> TransfersOf(const Plan& plan) {
  std::vector<Transfer> transfers;
  FindTransfers(plan, transfers);
  return transfers;
}

void AppendNodes(const Plan& plan, const std::string& indent, std::string& text) {
  const auto regions = RegionsOf(plan);
  for (size_t index = 0; index < plan.graph.nodes.size(); ++index) {
    const ir::Node& node = plan.graph.nodes[index];
    const Assignment& assignment = plan.assignments[index];
    const std::string runner =
        assignment.delegate.empty()
            ? std::string(kReference)
            : fmt::format("{} #{}", assignment.delegate, assignment.partition);
    text +=
        fmt::format("{}{:>5}  {:<24}  {:<12}  {}\n", indent, index, EscapeText(node.type.value()),
                    EscapeText(runner), EscapeText(FirstOutput(plan, node)));
    for (const auto& [delegate, reason] : assignment.declined) {
      text += fmt::format("{}         {} declined: {}\n", indent, EscapeText(delegate),
                          EscapeText(reason));
    }
    for (int number = 0; const Plan& region : regions[index]) {
      text += fmt::format("{}         region {}:\n", indent, number++);
      AppendNodes(region, indent + "       ", text);
    }
  }
}

Json NodesToJson(const Plan& plan) {
  const auto regions = RegionsOf(plan);
  Json nodes = Json::array();
  for (size_t index = 0; index < plan.graph.nodes.size(); ++index) {
    const ir::Node& node = plan.graph.nodes[index];
    const Assignment& assignment = plan.assignments[index];
    const bool delegated = !assignment.delegate.empty();
    Json& item = nodes.emplace_back();
    item["index"] = index;
    item["type"] = node.type.value();
    item["output"] = FirstOutput(plan, node);
    item["delegate"] = delegated ? Json(assignment.delegate) : Json();
    item["partition"] = delegated ? Json(assignment.partition) : Json();
    item["declined"] = Json::array();
    for (const auto& [delegate, reason] : assignment.declined) {
      item["declined"].push_back({{"delegate", delegate}, {"reason", reason}});
    }
    for (const Plan& region : regions[index]) item["regions"].push_back(NodesToJson(region));
  }
  return nodes;
}

}  // namespace

std::vector<DelegateUse> DelegateUses(const Plan& plan) {
  std::vector<DelegateUse> uses;
  CountUses(plan, uses);
  return uses;
}

std::string PlanToText(const Plan& plan) {
  std::string text = fmt::format("{:>5}  {:<24}  {:<12}  {}\n", "node", "op", "run by", "output");
  AppendNodes(plan, "", text);
  for (const auto& [step, values] : TransfersOf(plan)) {
    text += fmt::format("{}: {}\n", step, EscapeText(Join(values)));
  }
  for (const std::string& remark : plan.remarks) text += EscapeText(remark) + "\n";
  std::vector<DelegateUse> uses;
  const int64_t left = CountUses(plan, uses);
  for (const DelegateUse& use : uses) {
    text += fmt::format("{}: nodes {}, partitions {}\n", EscapeText(use.name), use.nodes,
                        use.partitions);
  }
  return text + fmt::format("{}: nodes {}", kReference, left);
}

std::string PlanToJson(const Plan& plan) {
  std::vector<DelegateUse> uses;
  const int64_t left = CountUses(plan, uses);
  Json report = {{"delegates", Json::array()}, {"reference_nodes", left}};
  for (const DelegateUse& use : uses) {
    report["delegates"].push_back(
        {{"name", use.name}, {"nodes", use.nodes}, {"partitions", use.partitions}});
  }
  if (!plan.remarks.empty()) report["remarks"] = plan.remarks;
  for (const auto& [step, values] : TransfersOf(plan)) {
    report["transfers"].push_back({{"step", step}, {"values", values}});
  }
  report["nodes"] = NodesToJson(plan);
  return report.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace oarlock::delegates
