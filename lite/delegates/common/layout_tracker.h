#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lite/delegates/common/claimed_nodes.h"

namespace oarlock::delegates {

// Remembers in which layouts each value exists, for a delegate whose kernels want channels last.
//
// A value has up to two. The plain layout is the value itself, as the model has it. The image is a
// new value that holds the same elements as NHWC. Each is made from the other only when something
// first asks for it, so an image stays channels last from one of the delegate's steps to the next.
class LayoutTracker {
 public:
  // Adds the delegate's step that transposes `image` into `plain`.
  using AddTranspose = std::function<void(ir::ValueId image, ir::ValueId plain)>;

  LayoutTracker(ir::Graph& graph, AddTranspose add_transpose);

  // The image of `value`, or kNoValue if it has none yet.
  ir::ValueId ImageOf(ir::ValueId value) const { return layouts_[value].image; }
  // Whether the step that computes `value` writes the image.
  bool WasMadeAsImage(ir::ValueId value) const { return layouts_[value].made_as_image; }
  bool IsOnlyImage(ir::ValueId value) const { return !layouts_[value].has_plain; }

  // Returns `value`, after adding the step that makes its plain layout if there is none yet.
  ir::ValueId Plain(ir::ValueId value);
  // Does that for every value that the graph's outputs or other nodes need.
  void GivePlainToOthers(const ClaimedNodes& nodes);

  // Each of these returns a new image, for the caller's step to write. The first declares that
  // `value` is computed as an image, and the second that the plain `value` is copied to one.
  ir::ValueId AddImageResult(ir::ValueId value);
  ir::ValueId AddImageCopy(ir::ValueId value);
  // This one stands for no value of the model.
  ir::ValueId AddUnnamedImage() { return AddImage(""); }

  // A float32 constant as an image. One of a rank below 4 starts at `axis`, as in broadcasting.
  ir::ValueId AddConstantImage(ir::ValueId value, int64_t axis);

 private:
  struct Layouts {
    ir::ValueId image = ir::kNoValue;
    bool made_as_image = false;
    bool has_plain = true;
  };

  ir::ValueId AddImage(std::string name);

  ir::Graph& graph_;
  AddTranspose add_transpose_;
  std::vector<Layouts> layouts_;  // For the values that the graph had at the start.
};

}  // namespace oarlock::delegates
