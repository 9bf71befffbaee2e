// Classifies a picture with the C++ API:
//   classify_cpp models/digits/digits.nb models/digits/sample.png
#include <oarlock/oarlock.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "picture.h"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify_cpp MODEL PICTURE");
  const auto model = oarlock::Model::Load(argv[1]);

  std::vector<int64_t> shape;
  if (!model.inputs().empty()) shape = model.inputs()[0].shape.value_or(shape);
  if (shape.size() != 4 || shape[2] <= 0 || shape[3] <= 0) {
    throw std::runtime_error("the model does not declare the size of its pictures");
  }
  const int64_t height = shape[2];
  const int64_t width = shape[3];
  std::vector<float> pixels(3 * height * width);
  if (const char* problem = ReadPicture(argv[2], height, width, pixels.data())) {
    throw std::runtime_error(std::string(argv[2]) + ": " + problem);
  }

  oarlock::Session session(model, {.num_threads = 2});
  session.SetInput(0, oarlock::TensorView(pixels.data(), {1, 3, height, width}));
  session.Run();

  const std::span<const float> scores = session.Output(0).values<float>();
  const auto best = std::max_element(scores.begin(), scores.end());
  std::cout << "class " << best - scores.begin() << ", score " << *best << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
