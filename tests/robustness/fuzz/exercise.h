// What the fuzz targets do with their bytes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "lite/core/shape.h"
#include "oarlock/model.h"

namespace oarlock::fuzz {

// They keep a run short.
inline constexpr Limits kLimits = {.max_ops = 500,
                                   .max_variables = 4000,
                                   .max_blocks = 20,
                                   .max_tensor_bytes = 64 << 10,
                                   .max_weight_bytes = 2 << 20,
                                   .max_arena_bytes = 4 << 20,
                                   .max_loop_iterations = 20};

// A fuzzer has one input, so a program and its weights are joined by a marker.
std::vector<std::byte> Join(std::vector<std::byte> program, std::span<const std::byte> weights);
struct Parts {
  std::span<const std::byte> program;
  std::span<const std::byte> weights;
};
Parts Split(std::span<const std::byte> joined);
// The model borrows `joined`, and has kLimits.
Model OpenJoined(std::span<const std::byte> joined);

// The declared shape, with `open_dim` for each dimension that is open.
Shape InputShape(const Port& port, int64_t open_dim);
// Makes every choice depend on the bytes alone, so that a finding can be replayed.
size_t SeedOf(std::span<const std::byte> joined);

// Opens, plans and runs the model, with and without delegates, and may convert it. An Error is a
// proper answer, and is swallowed. A finding, such as a delegate that departs from the reference
// kernels, is thrown as std::logic_error. Returns whether a run with the reference kernels
// finished.
bool Exercise(std::span<const std::byte> joined);

}  // namespace oarlock::fuzz
