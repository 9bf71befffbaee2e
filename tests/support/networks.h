// Small models that reach the different ways in which a session holds memory.
#pragma once

#include <cstdint>
#include <vector>

#include "oarlock/oarlock.h"
#include "tests/support/samples.h"

namespace oarlock::testing {

// The input x is float32 [-1, 3, -1, -1], and its last two dimensions must be even.
build::Program ConvProgram();
// The same input. A loop triples it, and the second output lists the places of the positive
// elements, so its shape depends on values.
build::Program DynamicProgram();
// The input "words" is float32 [-1, 1] with a LoD. The outputs are "doubled", with the same LoD,
// and "sums", with a row for each sequence.
build::Program SequenceProgram();

Model ToModel(const build::Program& program, ModelFormat format = ModelFormat::kPb,
              const Limits& limits = {});

// Seeded by its dimensions.
struct Image {
  Image(int64_t height, int64_t width, int64_t batch = 1);
  TensorView view() const { return {pixels.data(), shape}; }

  std::vector<int64_t> shape;
  std::vector<float> pixels;
};

// The shapes and bytes of all the outputs.
using Bits = std::vector<std::pair<std::vector<int64_t>, Blob>>;
Bits OutputBits(const Session& session);
Bits RunOn(Session& session, const Image& image);

template <typename T>
std::vector<T> ToVector(std::span<const T> values) {
  return {values.begin(), values.end()};
}

}  // namespace oarlock::testing
