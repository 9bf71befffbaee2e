// What the fuzz targets do with their bytes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "oarlock/model.h"

namespace oarlock::fuzz {

// A fuzzer has one input, so a program and its weights are joined by a marker.
std::vector<std::byte> Join(std::vector<std::byte> program, std::span<const std::byte> weights);
// The model borrows `joined`, and has limits that keep a run short.
Model OpenJoined(std::span<const std::byte> joined);

// Opens, plans and runs the model, with and without the default delegate. It swallows any Error,
// and returns whether a run finished.
bool Exercise(std::span<const std::byte> joined);

}  // namespace oarlock::fuzz
