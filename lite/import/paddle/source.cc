#include "lite/import/paddle/source.h"

#include <algorithm>

#include "lite/import/builder.h"

namespace oarlock::ir {
namespace {

bool IsTrainingOp(std::string_view type) {
  static constexpr std::string_view kOptimizers[] = {
      "adadelta",        "adagrad", "adam",          "adamax",      "adamw",
      "decayed_adagrad", "ftrl",    "lars_momentum", "merged_adam", "merged_momentum",
      "momentum",        "lamb",    "rmsprop",       "sgd"};
  return type.ends_with("_grad") || std::ranges::count(kOptimizers, type) > 0;
}

// Builds between releases write no version. The revisions of their ops then give a lower bound,
// except in a .nb file, which keeps none.
int64_t ReleaseOf(const ModelFile& file) {
  const ProgramDesc program = file.program();
  if (program.version() != 0) return program.version();
  if (program.OpVersion("assign_value") > 0) return 2'006'000;
  const bool may_be_later =
      file.format() == ModelFormat::kNb2 || program.OpVersion("leaky_relu") > 0;
  return may_be_later ? 2'000'000 : 0;
}

// Oarlock's converter writes for Paddle-Lite's kernels, which have no 0-D tensors. Unlike
// Paddle-Lite's own, it leaves no data_type on a fetch.
bool IsOurConversion(const ModelFile& file) {
  const auto is_typed = [](OpDesc op) { return op.type() == "fetch" && op.HasAttr("data_type"); };
  return file.format() == ModelFormat::kNb2 && file.program().version() == 2'006'000 &&
         std::ranges::none_of(file.program().block(0).ops(), is_typed);
}

}  // namespace

Source::Source(const ModelFile& file)
    : file_(file), release_(ReleaseOf(file)), slices_give_vectors_(IsOurConversion(file)) {
  Survey(file.program().block(0));
}

// Opening the file has checked that the blocks form a tree of limited depth.
void Source::Survey(BlockDesc block) {
  for (const OpDesc op : block.ops()) {
    if (IsTrainingOp(op.type())) {
      Fail(ErrorCode::kInvalidModel,
           "this is a training program (it has the op {}); export the model for inference with "
           "paddle.jit.save or paddle.static.save_inference_model",
           op.type());
    }
    if (op.HasAttr("quantize_weight_bits")) NoteStoredScales(op);
    if (is_lite() && !IsBefore(2'005'000)) CountWrites(op);
    if (const auto inner = SubBlock(op)) Survey(*inner);
  }
}

void Source::CountWrites(OpDesc op) {
  for (const SlotDesc slot : op.outputs()) {
    for (const std::string_view name : slot.arguments()) ++write_counts_[name];
  }
}

// Only the first op that uses a shared weight carries its scales.
void Source::NoteStoredScales(OpDesc op) {
  constexpr std::string_view kSuffix = "_quant_scale";
  const int axis = op.type().find("conv2d") != std::string_view::npos ? 0 : 1;
  for (const AttrDesc attr : op.attrs()) {
    std::string_view name = attr.name();
    if (!name.ends_with(kSuffix)) continue;
    name.remove_suffix(kSuffix.size());
    stored_scales_.emplace(name, StoredScales{op.GetAttr<std::vector<float>>(attr.name()), axis});
  }
}

std::optional<VarDesc> Source::FindVar(BlockDesc block, std::string_view name) const {
  for (;; block = file_.program().block(*block.parent())) {
    const std::optional<VarDesc> var = block.FindVar(name);
    if (var || !block.parent()) return var;
  }
}

std::optional<BlockDesc> Source::SubBlock(OpDesc op) const {
  if (op.type() == "pylayer") {  // Its second block, if it has one, computes the gradient.
    const auto blocks = op.GetAttr<std::vector<int32_t>>("blocks", {});
    if (!blocks.empty() && op.FindAttr("blocks")->type() == AttrType::kBlocks) {
      return file_.program().block(blocks[0]);
    }
  }
  if (!op.HasAttr("sub_block")) return std::nullopt;
  return file_.program().block(op.GetAttr<int32_t>("sub_block"));
}

ConstantPtr Source::Weight(BlockDesc block, std::string_view name) {
  if (const auto known = weights_.find(name); known != weights_.end()) return known->second;
  std::optional<VarDesc> declared;
  if (file_.FindParam(name) == nullptr) {
    declared = FindVar(block, name);
    if (!declared || !declared->persistable() || declared->kind() != VarKind::kTensor) return {};
  }
  ConstantPtr weight = ImportWeight(file_, name, declared);
  const DataType dtype = weight->dtype();
  const auto stored = stored_scales_.find(name);
  if (stored != stored_scales_.end() && (dtype == DataType::kInt8 || dtype == DataType::kInt16)) {
    const auto [factors, axis] = stored->second;
    weight = ScaleWeight(weight, weight->shape().rank() > 1 ? axis : 0,
                         {factors.begin(), factors.end()});
  } else if (is_lite() && dtype == DataType::kFloat16) {
    weight = ScaleWeight(weight, 0, {1});
  }
  return weights_[name] = weight;
}

void Source::CountDerived(const Constant& weight) {
  derived_bytes_ = CheckedAdd(derived_bytes_, weight.byte_size());
  CheckWeightBytes(derived_bytes_, file_.limits());
}

bool Source::IsRead(std::string_view name) {
  if (read_.empty()) {
    for (const BlockDesc block : file_.program().blocks()) {
      for (const OpDesc op : block.ops()) {
        for (const SlotDesc slot : op.inputs()) {
          read_.insert(slot.arguments().begin(), slot.arguments().end());
        }
      }
    }
  }
  return read_.contains(name);
}

std::optional<std::span<const int64_t>> Source::DeclaredShape(BlockDesc block,
                                                              std::string_view name) const {
  if (is_lite() && !(write_counts_.contains(name) && write_counts_.at(name) == 1)) {
    return std::nullopt;
  }
  const std::optional<VarDesc> declared = FindVar(block, name);
  return declared ? declared->shape() : std::nullopt;
}

ConstantPtr ScaleWeight(ConstantPtr weight, int axis, std::vector<float> factors) {
  // The converter repeats a single scale, and not always as often as there are channels.
  if (!factors.empty() && std::ranges::count(factors, factors[0]) == std::ssize(factors)) {
    factors.resize(1);
  }
  return Constant::Scaled(std::move(weight), axis, std::move(factors));
}

}  // namespace oarlock::ir
