// The types that a delegate's kernel takes, and the reasons for declining others.
#pragma once

#include <string>
#include <string_view>

#include "lite/delegates/common/node_view.h"

namespace oarlock::delegates {

struct Signature {
  enum Rank : uint8_t { kAnyRank, kImages };

  // Every slot whose elements the kernel reads, separated by spaces. They must hold float32. "?"
  // after a slot says that it may be absent.
  std::string_view inputs;
  // With kImages, the values of the first slot must be known to have rank 4.
  Rank rank = kAnyRank;
  // The output that must be float32; empty if the kernel gives another type.
  std::string_view output = "Out";
};

// Each of these gives the reason to decline, or an empty text. A reason names the type if that is
// known, as in "its input Y is int64", and says "not known" only if it is not.
std::string CheckSignature(const NodeView& view, const Signature& signature);
// `what` is the subject of the sentence, such as "its input".
std::string CheckFloat(std::string_view what, const ir::Type& type);
std::string CheckFloatImage(std::string_view what, const ir::Type& type);
std::string CheckRankAtMost(std::string_view what, const ir::Type& type, int most);

// For a node that broadcasts X and Y. It passes if the attribute `axis` moves only an operand of
// lower rank, which is what a change of layout assumes.
std::string CheckBroadcastAxis(const NodeView& view);

}  // namespace oarlock::delegates
