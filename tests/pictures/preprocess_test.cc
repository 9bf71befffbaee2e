// The vector step against the reference, and the reference against OpenCV.
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "lite/pictures/batch.h"
#include "tests/pictures/reference.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using enum PixelFormat;
using enum PictureLayout;

constexpr std::array kFormats = {kRgb, kBgr, kRgba, kBgra, kGray, kNv21, kNv12};
constexpr std::array kChannels = {kRgb, kBgr, kRgba, kBgra, kGray};

// Its memory ends with its last pixel, so that AddressSanitizer sees any read beyond.
struct RandomPicture {
  RandomPicture(PixelFormat format, int64_t width, int64_t height)
      : bytes(RandomBytes(ByteCount(format, width, height))),
        view{.pixels = bytes, .format = format, .width = width, .height = height} {}

  Bytes bytes;
  PictureView view;
};

template <typename T>
std::vector<T> Prepared(const PictureView& picture, const Preprocessing& how,
                        PictureLayout layout = kNhwc) {
  std::vector<T> values(how.width * how.height * DepthOf(how.channels), T{77});
  Preprocess({&picture, 1}, how, layout, values);
  return values;
}

// A level is at least 1 / 255 here, so the bound leaves room only for a float's rounding.
template <typename T>
bool Agree(const std::vector<T>& got, const std::vector<double>& wanted) {
  return std::ranges::equal(got, wanted, [](T a, double b) { return std::abs(a - b) < 1e-6; });
}

void CompareWithReference(const PictureView& picture, PixelFormat channels, int64_t width,
                          int64_t height) {
  const Preprocessing plain = {width, height, channels, {}, {1, 1, 1, 1}, {9, 8, 255, 0}};
  const Preprocessing normalizing = {
      width, height, channels, {0.485, 0.456, 0.406, 0.1}, {0.229, -0.5, 1, 0.4}, {-1, 0, 2, 0.5}};
  struct RestoreTargets {
    ~RestoreTargets() { hwy::SetSupportedTargetsForTest(0); }
  };
  for (const PictureLayout layout : {kNchw, kNhwc}) {
    const auto levels = ReferenceImage(picture, plain, layout, true);
    const auto values = ReferenceImage(picture, normalizing, layout, false);
    const RestoreTargets restore;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      CAPTURE(hwy::TargetName(target), picture.format, picture.width, picture.height,
              picture.full_range, channels, width, height, layout);
      REQUIRE(Agree(Prepared<uint8_t>(picture, plain, layout), levels));
      REQUIRE(Agree(Prepared<float>(picture, normalizing, layout), values));
    }
  }
}

Bytes FromHex(const std::string& text) {
  Bytes bytes;
  for (size_t i = 0; i < text.size(); i += 2) bytes.push_back(std::stoi(text.substr(i, 2), {}, 16));
  return bytes;
}

TEST_CASE("The reference and the vector step give OpenCV's levels") {
  std::ifstream file("tests/data/opencv_levels.txt");
  int count = 0;
  PictureView picture;
  Preprocessing how;
  int format = 0;
  int channels = 0;
  for (std::string pixels, levels; file >> format >> picture.full_range >> picture.width >>
                                   picture.height >> channels >> how.width >> how.height >>
                                   pixels >> levels;) {
    ++count;
    CAPTURE(count);
    const Bytes bytes = FromHex(pixels);
    picture.pixels = bytes;
    picture.format = static_cast<PixelFormat>(format);
    how.channels = static_cast<PixelFormat>(channels);
    CHECK(ReferenceLevels(picture, how.channels, how.width, how.height) == FromHex(levels));
    CHECK(Prepared<uint8_t>(picture, how) == FromHex(levels));
  }
  CHECK(count == 45);
}

TEST_CASE("Every format becomes every other, with and without resizing") {
  for (const PixelFormat format : kFormats) {
    RandomPicture picture(format, 69, 5);
    for (const PixelFormat channels : kChannels) {
      for (const bool full_range : {false, true}) {
        if (full_range && format != kNv21 && format != kNv12) continue;
        picture.view.full_range = full_range;
        CompareWithReference(picture.view, channels, 69, 5);
        CompareWithReference(picture.view, channels, 35, 7);
      }
    }
  }
}

TEST_CASE("Widths lie below, at and above a vector and a strip") {
  for (const PixelFormat format : {kBgr, kRgba, kGray, kNv21}) {
    for (const int64_t width : {1, 2, 3, 4, 15, 16, 17, 63, 64, 65, 511, 512, 513, 1030}) {
      const RandomPicture picture(format, width, 2);
      CompareWithReference(picture.view, kRgb, width, 2);
      CompareWithReference(picture.view, kRgb, 19, 3);
      CompareWithReference(RandomPicture(format, 40, 3).view, kRgb, width, 1);
    }
  }
}

TEST_CASE("Rows are shared, skipped and repeated at every ratio") {
  for (const int64_t height : {1, 2, 3, 6, 18}) {
    for (const int64_t new_height : {1, 2, 3, 5, 6, 9, 31}) {
      CompareWithReference(RandomPicture(kNv12, 6, height).view, kBgr, 6, new_height);
    }
  }
}

TEST_CASE("A place crops and pads") {
  const std::vector<PictureView::Place> places = {
      {0, 0, 20, 8},  {3, 2, 30, 4},   {-7, -3, 60, 15}, {-3, -1, 50, 6},  {-4, 1, 50, 6},
      {30, 5, 50, 6}, {100, 0, 50, 6}, {0, -9, 20, 9},   {-20, 0, 20, 20}, {39, 7, 1, 1}};
  for (const PixelFormat format : {kRgb, kBgra, kGray, kNv21}) {
    RandomPicture picture(format, 50, 6);
    for (const PictureView::Place& place : places) {
      CAPTURE(place.left, place.top, place.width, place.height);
      picture.view.place = place;
      CompareWithReference(picture.view, kBgra, 40, 8);
    }
  }
}

// Lays rows `stride` apart, with no gap after the last.
Bytes Spread(std::span<const uint8_t> packed, int64_t rows, int64_t stride) {
  const int64_t row_size = std::ssize(packed) / rows;
  Bytes spread = RandomBytes((rows - 1) * std::abs(stride) + row_size);
  for (int64_t y = 0; y < rows; ++y) {
    std::copy_n(&packed[y * row_size], row_size,
                &spread[stride > 0 ? y * stride : (y + 1 - rows) * stride]);
  }
  return spread;
}

TEST_CASE("Rows may have gaps and run upwards, and chroma may lie anywhere") {
  for (const PixelFormat format : kFormats) {
    const RandomPicture packed(format, 21, 5);
    const auto luma = std::span(packed.bytes).first(21 * 5 * DepthOf(format));
    const auto pairs = std::span(packed.bytes).subspan(luma.size());
    for (const int64_t stride : {89, -89}) {
      for (const Preprocessing& how : {Preprocessing{21, 5}, Preprocessing{30, 4}}) {
        CAPTURE(format, stride, how.width);
        const Bytes wanted = ReferenceLevels(packed.view, kRgb, how.width, how.height);
        Bytes pixels = Spread(luma, 5, stride);
        PictureView picture = {pixels, format, 21, 5, stride};
        if (!pairs.empty()) {
          const Bytes apart = Spread(pairs, 3, 23);
          picture.chroma = apart;
          picture.chroma_stride = 23;
          CHECK(Prepared<uint8_t>(picture, how) == wanted);
          pixels.resize(5 * 89);
          std::ranges::copy(Spread(pairs, 3, stride), std::back_inserter(pixels));
          picture = {pixels, format, 21, 5, stride};
        }
        CHECK(Prepared<uint8_t>(picture, how) == wanted);
      }
    }
  }
}

TEST_CASE("Threads share out a batch of unlike pictures") {
  const RandomPicture first(kBgr, 100, 30);
  RandomPicture second(kNv21, 64, 200);
  second.view.place = {5, 9, 200, 80};
  const std::array views = {first.view, second.view};
  const Preprocessing how = {500, 101, kGray};
  std::vector<double> wanted;
  for (const PictureView& view : views) {
    std::ranges::copy(ReferenceImage(view, how, kNchw, false), std::back_inserter(wanted));
  }
  for (const int threads : {1, 2, 3}) {
    ThreadPool pool(threads);
    std::vector<float> got(wanted.size(), 77);
    pictures::Batch(views, how, DataType::kFloat32, kNchw).Write(got.data(), &pool);
    CHECK(Agree(got, wanted));
  }
}

TEST_CASE("What does not fit is refused") {
  const RandomPicture good(kRgb, 4, 2);
  const auto attempt = [&](const auto& change) {
    std::array views = {good.view, good.view};
    Preprocessing how = {4, 2};
    change(views[1], how);
    Bytes out(48);
    Preprocess(views, how, kNchw, out);
  };
  CHECK_NOTHROW(attempt([](auto&, auto&) {}));
#define CHECK_REFUSED(change, code, text)                                                     \
  CHECK_ERROR(                                                                                \
      attempt([&]([[maybe_unused]] auto& picture, [[maybe_unused]] auto& how) { (change); }), \
      code, text)
  CHECK_REFUSED(picture.width = 0, kInvalidInput, "picture 1: its sides must be from 1");
  CHECK_REFUSED(picture.height = INT64_MAX, kInvalidInput, "its sides must be from 1");
  CHECK_REFUSED(picture.height = 3, kInvalidInput, "would end at byte 36, but there are 24");
  CHECK_REFUSED(picture.stride = 13, kInvalidInput, "would end at byte 25");
  CHECK_REFUSED(picture.stride = -11, kInvalidInput, "takes 12 bytes, but the stride is -11");
  CHECK_REFUSED(picture.stride = INT64_MAX, kLimit, "overflows");
  CHECK_REFUSED(picture.stride = INT64_MIN, kLimit, "overflows");
  CHECK_REFUSED(picture.format = PixelFormat{7}, kInvalidInput, "7 is not a pixel format");
  CHECK_REFUSED(picture.full_range = true, kInvalidInput, "only NV21 and NV12");
  CHECK_REFUSED((picture.format = kNv12, picture.height = 5), kInvalidInput, "its chroma would");
  CHECK_REFUSED((picture.format = kNv12, picture.chroma = picture.pixels.first(3)), kInvalidInput,
                "its chroma would end at byte 4");
  CHECK_REFUSED(picture.place.left = 1, kInvalidInput, "its place, of 0x0 at (1, 0), is empty");
  CHECK_REFUSED((picture.place = {INT64_MAX, 0, 1, 1}), kInvalidInput, "its place");
  CHECK_REFUSED(picture.reserved[7] = 1, kUnsupported, "a later Oarlock");
  CHECK_REFUSED(how.reserved[0] = 1, kUnsupported, "a later Oarlock");
  CHECK_REFUSED(how.width = -1, kInvalidInput, "the sides to resize to");
  CHECK_REFUSED(how.width = 5, kInvalidInput, "has 60 elements, but there is room for 48");
  CHECK_REFUSED(how.channels = kNv21, kInvalidInput, "channels cannot be");
  CHECK_REFUSED(how.std[2] = 0, kInvalidInput, "channel 2 cannot have");
  CHECK_REFUSED(how.mean[0] = NAN, kInvalidInput, "channel 0 cannot have");
  CHECK_REFUSED(how.mean[1] = 0.5, kInvalidInput, "uint8 takes the levels");
  CHECK_REFUSED(how.fill[1] = 256, kInvalidInput, "cannot hold the fill 256");
  Bytes out(24);
  CHECK_ERROR(Preprocess({}, {}, kNchw, out), kInvalidInput, "there are no pictures");
  CHECK_ERROR(Preprocess({&good.view, 1}, {}, PictureLayout{2}, out), kInvalidInput, "layout");
}

}  // namespace
}  // namespace oarlock::testing
