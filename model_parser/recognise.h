// Telling what a file is from its content.
#pragma once

#include <optional>
#include <string_view>

#include "model_parser/base/bytes.h"
#include "oarlock/model_file.h"

namespace oarlock::parser {

// A .nb file starts with a 16-bit generation, this much of the converter's version, and the 64-bit
// size of the program.
inline constexpr size_t kNbProducerSize = 16;

// Any JSON object counts as kPir.
std::optional<ModelFormat> RecogniseProgram(ByteSpan bytes);

// PaddlePaddle's weight records, or the list in a param.nb.
bool LooksLikeWeights(ByteSpan bytes);

// Says what a file that Oarlock cannot use is, such as "a Git LFS pointer, not ...", if it is
// known.
std::optional<std::string_view> DescribeForeign(ByteSpan bytes);

}  // namespace oarlock::parser
