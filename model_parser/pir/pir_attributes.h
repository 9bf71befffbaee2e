#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model_parser/flat_writer.h"
#include "model_parser/pir/json.h"

namespace oarlock::parser {

// The name of a type or attribute without its dialect: "a_i32" for {"#": "0.a_i32"}.
std::string_view PirTag(Json tagged);

std::vector<int64_t> PirIntegers(Json list);

// Adds the attribute `value` to the writer's op, as the nearest plain type.
void WritePirAttr(std::string_view name, Json value, FlatWriter& writer);

}  // namespace oarlock::parser
