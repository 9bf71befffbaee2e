// Classifies a picture as an app for Paddle Inference does, in C++11:
//   classify_paddle_inference models/digits/digits.pdmodel models/digits/sample.png
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "paddle_inference_api.h"
#include "picture.h"

constexpr int kSide = 32;  // The bundled model's.

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: classify_paddle_inference MODEL PICTURE");
  paddle_infer::Config config;
  config.SetProgFile(argv[1]);
  config.SetCpuMathLibraryNumThreads(2);
  const auto predictor = paddle_infer::CreatePredictor(config);

  std::vector<float> pixels(3 * kSide * kSide);
  if (const char* problem = ReadPicture(argv[2], kSide, kSide, pixels.data())) {
    throw std::runtime_error(std::string(argv[2]) + ": " + problem);
  }
  const auto input = predictor->GetInputHandle(predictor->GetInputNames()[0]);
  input->Reshape({1, 3, kSide, kSide});
  input->CopyFromCpu(pixels.data());
  predictor->Run();

  const auto output = predictor->GetOutputHandle(predictor->GetOutputNames()[0]);
  paddle_infer::PlaceType place;
  int count = 0;
  const float* scores = output->data<float>(&place, &count);
  const float* best = std::max_element(scores, scores + count);
  std::cout << "class " << best - scores << ", score " << *best << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
