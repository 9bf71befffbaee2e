// Classifies a picture as an app for Paddle-Lite does, in C++11:
//   classify_paddle_lite models/digits/digits.nb models/digits/sample.png
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "paddle_api.h"
#include "paddle_use_kernels.h"
#include "paddle_use_ops.h"
#include "picture.h"

namespace lite = paddle::lite_api;

constexpr int64_t kSide = 32;  // The bundled model's.

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify_paddle_lite MODEL PICTURE");
  lite::MobileConfig config;
  config.set_model_from_file(argv[1]);
  config.set_threads(2);
  config.set_power_mode(lite::LITE_POWER_HIGH);
  const auto predictor = lite::CreatePaddlePredictor<lite::MobileConfig>(config);

  const std::unique_ptr<lite::Tensor> input = predictor->GetInput(0);
  input->Resize({1, 3, kSide, kSide});
  if (const char* problem = ReadPicture(argv[2], kSide, kSide, input->mutable_data<float>())) {
    throw std::runtime_error(std::string(argv[2]) + ": " + problem);
  }
  predictor->Run();

  const std::unique_ptr<const lite::Tensor> output = predictor->GetOutput(0);
  const auto* scores = output->data<float>();
  const float* best = std::max_element(scores, scores + output->shape().back());
  std::cout << "class " << best - scores << ", score " << *best << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
