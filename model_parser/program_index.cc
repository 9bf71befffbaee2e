#include "model_parser/program_index.h"

#include <algorithm>
#include <map>
#include <set>

#include "model_parser/base/checks.h"
#include "model_parser/base/name_order.h"
#include "model_parser/readers.h"
#include "schema/program_generated.h"

namespace oarlock::parser {
namespace {

using detail::DescAccess;

template <typename T>
void CheckNamesDiffer(OpDesc op, DescRange<T> items, std::string_view what) {
  const auto out_of_order = [](T a, T b) { return !kNameOrder(a.name(), b.name()); };
  if (std::adjacent_find(items.begin(), items.end(), out_of_order) == items.end()) return;
  std::set<std::string_view> names;
  for (const T item : items) {
    if (!names.insert(item.name()).second) {
      Invalid("op {} has the {} '{}' twice", op.type(), what, item.name());
    }
  }
}

// The blocks that `op` runs. Paddle-Lite stores "sub_block" as a plain integer.
std::vector<int32_t> CheckOpAndListBlocks(OpDesc op) {
  if (op.type().empty()) Invalid("an op has no type");
  CheckNamesDiffer(op, op.inputs(), "input");
  CheckNamesDiffer(op, op.outputs(), "output");
  CheckNamesDiffer(op, op.attrs(), "attribute");
  std::vector<int32_t> blocks;
  for (const AttrDesc attr : op.attrs()) {
    const AttrType type = attr.type();
    if (type < AttrType::kInt || type > AttrType::kScalars) {
      Invalid("op {}: attribute '{}' has the unknown type {}", op.type(), attr.name(),
              static_cast<int32_t>(type));
    }
    if (type == AttrType::kBlock || (type == AttrType::kInt && attr.name() == "sub_block")) {
      blocks.push_back(attr.Get<int32_t>());
    } else if (type == AttrType::kBlocks) {
      for (const int32_t block : attr.Get<std::vector<int32_t>>()) blocks.push_back(block);
    }
  }
  return blocks;
}

// Of two variables with one name, a weight comes first.
std::vector<VarDesc> SortedByName(DescRange<VarDesc> vars, const Limits& limits) {
  for (const VarDesc var : vars) CheckNameSize(var.name(), limits);
  std::vector<VarDesc> sorted(vars.begin(), vars.end());
  const auto is_before = [](VarDesc a, VarDesc b) {
    const int order = a.name().compare(b.name());
    return order != 0 ? order < 0 : a.persistable() && !b.persistable();
  };
  // Most files have them in order already.
  if (!std::ranges::is_sorted(sorted, is_before)) std::ranges::sort(sorted, is_before);
  return sorted;
}

Port MakePort(BlockDesc body, OpDesc op, DescRange<std::string_view> bound, const Limits& limits) {
  if (bound.size() != 1 || bound[0].empty()) {
    Invalid("a {} op must name exactly one variable", op.type());
  }
  Port port{std::string(bound[0])};
  if (const std::optional<VarDesc> var = body.FindVar(bound[0])) {
    port.dtype = var->dtype();
    port.lod_level = var->lod_level();
    if (const auto shape = var->shape()) {
      CheckRank(port.name, shape->size(), limits);
      port.shape.emplace(shape->begin(), shape->end());
    }
  }
  return port;
}

// The feeds or the fetches, by column. A model that was saved twice may repeat one.
std::vector<Port> PortsByColumn(BlockDesc body, std::string_view type, bool is_pir,
                                const Limits& limits) {
  std::map<int32_t, Port> by_column;
  for (const OpDesc op : body.ops()) {
    if (op.type() != type) continue;
    const auto bound = type == "feed" ? op.Output("Out") : op.Input(is_pir ? "operands" : "X");
    Port port = MakePort(body, op, bound, limits);
    if (is_pir) port.name = op.GetAttr<std::string>("name");
    const int32_t column = op.GetAttr<int32_t>("col");
    if (column < 0) Invalid("the {} of '{}' has the column {}", type, port.name, column);
    const Port& kept = by_column.emplace(column, port).first->second;
    if (kept.name != port.name) {
      Invalid("'{}' and '{}' are both {} {}", kept.name, port.name, type, column);
    }
  }
  std::vector<Port> ports;
  ports.reserve(by_column.size());
  for (auto& [column, port] : by_column) ports.push_back(std::move(port));
  return ports;
}

std::vector<Port> PirInputs(BlockDesc body, const Limits& limits) {
  std::vector<Port> ports;
  std::set<std::string> names;
  for (const OpDesc op : body.ops()) {
    if (op.type() != "data" && op.type() != "feed") continue;
    Port port = MakePort(body, op, op.Output("results"), limits);
    if (names.insert(port.name).second) ports.push_back(std::move(port));
  }
  return ports;
}

}  // namespace

ProgramIndex::ProgramIndex(Bytes program, ModelFormat format, const Limits& limits)
    : bytes_(std::move(program)) {
  IndexBlocks(limits);
  const bool is_pir = format == ModelFormat::kPir;
  inputs_ =
      is_pir ? PirInputs(blocks_[0], limits) : PortsByColumn(blocks_[0], "feed", false, limits);
  outputs_ = PortsByColumn(blocks_[0], "fetch", is_pir, limits);
}

// Each block is run by at most one op, of an earlier block, so the blocks form a tree.
void ProgramIndex::IndexBlocks(const Limits& limits) {
  const auto* tables = fb::GetProgram(bytes_.view.data())->blocks();
  const size_t count = tables ? tables->size() : 0;
  if (count == 0) Invalid("the program has no blocks");
  CheckLimit(count, limits.max_blocks, "the number of blocks", "max_blocks");
  std::vector<std::optional<size_t>> parents(count);
  std::vector<uint64_t> depths(count);
  vars_by_name_.resize(count);
  uint64_t op_count = 0;
  uint64_t var_count = 0;
  for (const fb::Block* table : *tables) {
    const size_t index = blocks_.size();
    std::vector<VarDesc>& vars = vars_by_name_[index];
    const auto make_block = [&] {
      return DescAccess::Make<BlockDesc>(table, index, parents[index], std::span(vars));
    };
    const BlockDesc block = make_block();
    CheckLimit(op_count += block.ops().size(), limits.max_ops, "the number of ops", "max_ops");
    CheckLimit(var_count += block.vars().size(), limits.max_variables, "the number of variables",
               "max_variables");
    CheckLimit(depths[index], limits.max_block_depth, "the depth of blocks", "max_block_depth");
    for (const OpDesc op : block.ops()) {
      for (const int32_t child : CheckOpAndListBlocks(op)) {
        if (std::cmp_greater_equal(child, count) || child < 0) {
          Invalid("op {} runs block {}, which does not exist", op.type(), child);
        }
        if (std::cmp_less_equal(child, index) || parents[child]) {
          Invalid("op {} in block {} runs block {}, which is already in use", op.type(), index,
                  child);
        }
        parents[child] = index;
        depths[child] = depths[index] + 1;
      }
    }
    vars = SortedByName(block.vars(), limits);
    blocks_.push_back(make_block());
  }
}

ProgramDesc ProgramIndex::program() const {
  return DescAccess::Make<ProgramDesc>(fb::GetProgram(bytes_.view.data()), std::span(blocks_));
}

std::vector<VarDesc> ProgramIndex::WeightVars() const {
  std::vector<VarDesc> weights;
  for (const VarDesc var : vars_by_name_[0]) {
    const bool repeated = !weights.empty() && weights.back().name() == var.name();
    if (var.persistable() && var.kind() == VarKind::kTensor && !repeated) weights.push_back(var);
  }
  return weights;
}

}  // namespace oarlock::parser
