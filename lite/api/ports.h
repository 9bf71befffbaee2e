// Finding a model's inputs and outputs. `kind` is "input" or "output", for the messages.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "oarlock/model_file.h"

namespace oarlock {

// An unknown name is an Error that lists the real ones.
size_t FindPort(std::span<const Port> ports, std::string_view kind, std::string_view name);
// An index out of range is an Error.
const Port& PortAt(std::span<const Port> ports, std::string_view kind, size_t index);

// "'x' (float32 [-1, 3, 48, 192])", with as much as the model declares.
std::string Describe(const Port& port);

}  // namespace oarlock
