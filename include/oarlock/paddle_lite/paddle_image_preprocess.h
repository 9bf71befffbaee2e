// Paddle-Lite's functions for pictures, on top of Oarlock's. Where Paddle-Lite prints a complaint,
// these throw oarlock::Error. This header needs only C++11.
#pragma once

#include <cstdint>
#include <cstdio>  // Apps rely on getting these two from here.
#include <vector>

#include "oarlock/paddle_lite/paddle_api.h"

namespace paddle {
namespace lite {
namespace utils {
namespace cv {

using Tensor = lite_api::Tensor;
using LayoutType = lite_api::DataLayoutType;

// No function takes the last four. NV21 and NV12 have the full range of levels, as JPEG does.
// clang-format off
enum ImageFormat { RGBA, BGRA, RGB, BGR, GRAY, NV21 = 11, NV12, YUV420SP, YUV420P, YUV422, YUV444 };
// clang-format on

// X turns a picture upside down, and Y swaps left and right.
enum FlipParam { XY = -1, X, Y };

struct TransParam {
  int ih;  // The size before resizing.
  int iw;
  int oh;  // The size after it.
  int ow;
  FlipParam flip_param;
  float rotate_param;
};

// Rows have no gaps between them, and `source` and `target` do not overlap. The short form of each
// function takes its other arguments from the constructor's, for a picture that is converted
// first and resized next.
class OARLOCK_API ImagePreprocess {
 public:
  ImagePreprocess(ImageFormat from, ImageFormat to, TransParam param)
      : from_(from), to_(to), param_(param) {}

  // Only NV21 becomes NV21, and only NV12 becomes NV12.
  void image_convert(const uint8_t* source, uint8_t* target, ImageFormat from, ImageFormat to,
                     int width, int height);
  void image_convert(const uint8_t* source, uint8_t* target, ImageFormat from, ImageFormat to) {
    image_convert(source, target, from, to, param_.iw, param_.ih);
  }
  void image_convert(const uint8_t* source, uint8_t* target) {
    image_convert(source, target, from_, to_);
  }

  // Bilinear.
  void image_resize(const uint8_t* source, uint8_t* target, ImageFormat format, int width,
                    int height, int new_width, int new_height);
  void image_resize(const uint8_t* source, uint8_t* target) {
    image_resize(source, target, to_, param_.iw, param_.ih, param_.ow, param_.oh);
  }

  // The rest do not take NV21 or NV12.

  // Clockwise, by 90, 180 or 270 degrees.
  void image_rotate(const uint8_t* source, uint8_t* target, ImageFormat format, int width,
                    int height, float degrees);
  void image_rotate(const uint8_t* source, uint8_t* target) {
    image_rotate(source, target, to_, param_.ow, param_.oh, param_.rotate_param);
  }

  void image_flip(const uint8_t* source, uint8_t* target, ImageFormat format, int width, int height,
                  FlipParam flip);
  void image_flip(const uint8_t* source, uint8_t* target) {
    image_flip(source, target, to_, param_.ow, param_.oh, param_.flip_param);
  }

  void image_crop(const uint8_t* source, uint8_t* target, ImageFormat format, int width, int height,
                  int left, int top, int new_width, int new_height);

  // Writes (level - mean) * scale for each channel but alpha, in the order of the pixel's bytes.
  // The tensor must already have a shape that holds them.
  void image_to_tensor(const uint8_t* source, Tensor* tensor, ImageFormat format, int width,
                       int height, LayoutType layout, const float* means, const float* scales);
  void image_to_tensor(const uint8_t* source, Tensor* tensor, LayoutType layout, const float* means,
                       const float* scales) {
    image_to_tensor(source, tensor, to_, param_.ow, param_.oh, layout, means, scales);
  }

 private:
  ImageFormat from_;
  ImageFormat to_;
  TransParam param_;
};

}  // namespace cv
}  // namespace utils
}  // namespace lite
}  // namespace paddle
