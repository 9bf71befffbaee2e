#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "lite/ir/graph.h"
#include "oarlock/model_file.h"

namespace oarlock::ir {

// A protobuf or Paddle-Lite program, and what import must know of it as a whole.
class Source {
 public:
  // Refuses a training program.
  explicit Source(const ModelFile& file);

  const ModelFile& file() const { return file_; }
  bool is_lite() const { return file_.format() != ModelFormat::kPb; }
  // Whether the program was written before a release of PaddlePaddle, given as in 2'005'000.
  bool IsBefore(int64_t release) const { return release_ < release; }
  // Whether a slice that picks one element gives the shape [1] whatever the release.
  bool SlicesGiveVectors() const { return slices_give_vectors_; }

  // Looks in `block` and then in the blocks around it.
  std::optional<VarDesc> FindVar(BlockDesc block, std::string_view name) const;
  // The block that a control-flow op holds, if it has one.
  std::optional<BlockDesc> SubBlock(OpDesc op) const;
  // Null if `name` is not a weight. One that was shrunk for storage comes back as float32.
  ConstantPtr Weight(BlockDesc block, std::string_view name);
  // Many ops may each make their own form of one weight, so those are held to max_weight_bytes.
  void CountDerived(const Constant& weight);
  // Whether any op has the variable among its inputs.
  bool IsRead(std::string_view name);
  // The declared shape of an op's output. In a .nb file it is known only if no other op reuses the
  // variable, and is then [1] for a tensor with no axes.
  std::optional<std::span<const int64_t>> DeclaredShape(BlockDesc block,
                                                        std::string_view name) const;

 private:
  struct StoredScales {
    std::span<const float> factors;
    int axis;
  };

  void Survey(BlockDesc block);
  void CountWrites(OpDesc op);
  void NoteStoredScales(OpDesc op);

  const ModelFile& file_;
  int64_t release_;
  bool slices_give_vectors_;
  std::unordered_map<std::string_view, int> write_counts_;  // Only of a .nb file.
  std::unordered_map<std::string_view, StoredScales> stored_scales_;
  std::unordered_map<std::string_view, ConstantPtr> weights_;
  std::unordered_set<std::string_view> read_;
  int64_t derived_bytes_ = 0;
};

// `weight` as float32, with each slice along `axis` multiplied by its factor. There may also be one
// factor for all.
ConstantPtr ScaleWeight(ConstantPtr weight, int axis, std::vector<float> factors);

}  // namespace oarlock::ir
