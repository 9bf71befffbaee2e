// PaddlePaddle 2.6's definitions of the graph's ops. The graph forgets the widths of attributes and
// leaves out defaults and training's outputs; Paddle, Paddle-Lite and paddle2onnx need them all.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lite/ir/attribute.h"
#include "model_parser/base/text.h"
#include "model_parser/program_builder.h"

namespace oarlock::convert {

struct SlotDefinition {
  std::string_view name;
  bool optional;
};

struct AttrDefinition {
  std::string_view name;
  AttrType type;
  bool takes_variable;     // Whether a variable may stand for the value.
  ir::Attribute fallback;  // Null if there is none.
};

struct PaddleOp {
  std::vector<SlotDefinition> inputs;
  std::vector<SlotDefinition> outputs;
  std::vector<AttrDefinition> attrs;
};

std::optional<PaddleOp> FindPaddleOp(std::string_view type, ir::Context& context);

// `value` in the type that its definition gives.
build::Attr ToFileAttr(const AttrDefinition& definition, ir::Attribute value);

bool HasWord(std::string_view text, std::string_view word);

}  // namespace oarlock::convert
