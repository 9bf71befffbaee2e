// Pictures through the C++ API, the C API and Paddle-Lite's.
#include <cmath>

#include "oarlock/c_pictures.h"
#include "oarlock/paddle_lite/paddle_image_preprocess.h"
#include "tests/pictures/reference.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

using enum PixelFormat;
using enum PictureLayout;
using Dims = std::vector<int64_t>;
namespace cv = paddle::lite::utils::cv;

build::Program Echo(DataType dtype, Dims shape) {
  build::Program program;
  program.AddInput("x", dtype, std::move(shape));
  program.AddOp({"assign", {{"X", {"x"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  return program;
}

template <typename T>
void CheckNear(std::span<const T> got, const std::vector<double>& wanted) {
  CHECK(std::ranges::equal(got, wanted, [](T a, double b) { return std::abs(a - b) < 1e-6; }));
}

const Bytes kPixels = RandomBytes(9 * 6 * 3);
const PictureView kPicture = {kPixels, kBgr, 9, 6};

TensorView Fed(Session& session, std::span<const PictureView> pictures, const Preprocessing& how) {
  SetPictures(session, "x", pictures, how);
  session.Run();
  return session.Output(0);
}

TEST_CASE("The model's declaration gives the type, the layout and the size") {
  Session planes(ToModel(Echo(DataType::kFloat32, {-1, 3, 5, 7})));
  CheckNear(Fed(planes, {&kPicture, 1}, {.mean = {0.5, 0.25, 0}}).values<float>(),
            ReferenceImage(kPicture, {7, 5, kRgb, {0.5, 0.25, 0}}, kNchw, false));
  CheckNear(Fed(planes, {&kPicture, 1}, {.width = 11}).values<float>(),
            ReferenceImage(kPicture, {11, 5}, kNchw, false));

  Session bytes(ToModel(Echo(DataType::kUint8, {1, 5, -1, 3})));
  const TensorView levels = Fed(bytes, {&kPicture, 1}, {});
  CHECK(ToVector(levels.shape()) == Dims{1, 5, 9, 3});
  CheckNear(levels.values<uint8_t>(), ReferenceImage(kPicture, {9, 5}, kNhwc, true));
}

TEST_CASE("An open side holds the furthest place") {
  Session session(ToModel(Echo(DataType::kFloat32, {-1, 3, 4, -1})));
  std::array lines = {kPicture, kPicture};
  lines[0].place = {0, 0, 6, 4};
  lines[1].place = {2, 0, 11, 4};
  const TensorView batch = Fed(session, lines, {});
  REQUIRE(ToVector(batch.shape()) == Dims{2, 3, 4, 13});
  for (const int i : {0, 1}) {
    CheckNear(batch.values<float>().subspan(i * 156, 156),
              ReferenceImage(lines[i], {13, 4}, kNchw, false));
  }
}

TEST_CASE("Pictures serve as the same tensor would, and a repeated call allocates nothing") {
  Session session(ToModel(ConvProgram()), {.num_threads = 2});
  const Preprocessing how = {320, 206};
  Image image(206, 320);
  Preprocess({&kPicture, 1}, how, kNchw, image.pixels);
  const Bits wanted = RunOn(session, image);
  session.Shrink();
  Fed(session, {&kPicture, 1}, how);
  CHECK(OutputBits(session) == wanted);

  const int64_t before = AllocationCount();
  Fed(session, {&kPicture, 1}, how);
  const int64_t allocations = AllocationCount() - before;
  CHECK(allocations == 0);

  CHECK_ERROR(SetPictures(session, 0, {}), kInvalidInput, "input 'x': there are no pictures");
  session.Run();
  CHECK(OutputBits(session) == wanted);
}

TEST_CASE("An input that cannot take pictures is named") {
  const auto feed = [](DataType dtype, const Dims& shape, const Limits& limits = {}) {
    Session session(ToModel(Echo(dtype, shape), ModelFormat::kPb, limits));
    Fed(session, {&kPicture, 1}, {});
  };
  CHECK_ERROR(feed(DataType::kInt64, {1, 3, 4, 4}), kInvalidInput, "float32 or uint8, not int64");
  CHECK_ERROR(feed(DataType::kFloat32, {1, 3}), kInvalidInput, "input 'x': pictures have rank 4");
  CHECK_ERROR(feed(DataType::kFloat32, {1, 1, 8, 8}), kInvalidInput, "names a format with 3");
  CHECK_ERROR(feed(DataType::kFloat32, {1, 3, -1, -1}, {.max_tensor_bytes = 600}), kLimit,
              "max_tensor_bytes");
  Session session(ToModel(ConvProgram()));
  CHECK_ERROR(SetPictures(session, "y", {&kPicture, 1}), kInvalidInput, "'y'");
  CHECK_ERROR(SetPictures(session, 1, {&kPicture, 1}), kInvalidInput, "input");
}

TEST_CASE("C: every member reaches the step, and zeros are the defaults") {
  const Blob program = WriteNb(Echo(DataType::kFloat32, {-1, 3, -1, -1}));
  oarlock_model* model = nullptr;
  oarlock_session* made = nullptr;
  oarlock_model_from_bytes(program.data(), program.size(), nullptr, 0, nullptr, &model);
  REQUIRE(oarlock_session_create(model, nullptr, &made) == OARLOCK_STATUS_OK);
  oarlock_model_destroy(model);
  const std::unique_ptr<oarlock_session, void (*)(oarlock_session*)> session(
      made, oarlock_session_destroy);
  const auto fed = [&](const oarlock_picture& picture, const oarlock_preprocessing* how) {
    oarlock_tensor y = {};
    REQUIRE(oarlock_session_set_pictures(made, "x", &picture, 1, how) == OARLOCK_STATUS_OK);
    REQUIRE(oarlock_session_run(made) == OARLOCK_STATUS_OK);
    REQUIRE(oarlock_session_output(made, "y", &y) == OARLOCK_STATUS_OK);
    return std::span(static_cast<const float*>(y.data), y.byte_size / sizeof(float));
  };

  oarlock_picture plain = {kPixels.data(), kPixels.size(), OARLOCK_PIXELS_BGR, 9, 6};
  oarlock_preprocessing zeros = {};
  CheckNear(fed(plain, nullptr), ReferenceImage(kPicture, {9, 6}, kNchw, false));
  CheckNear(fed(plain, &zeros), ReferenceImage(kPicture, {9, 6}, kNchw, false));

  const Bytes luma = {10, 200, 0, 90, 255, 0, 1, 2, 0, 3, 4};
  const Bytes chroma = {30, 220, 0, 0, 140, 60};
  const Bytes packed = {10, 200, 90, 255, 1, 2, 3, 4, 30, 220, 140, 60};
  const oarlock_picture frame = {luma.data(),   luma.size(),   OARLOCK_PIXELS_NV21, 2, 4, 3,
                                 {1, -2, 3, 6}, chroma.data(), chroma.size(),       4, 1};
  const oarlock_preprocessing how = {5,           7,        OARLOCK_PIXELS_BGR, {0.1, 0.2, 0.3},
                                     {0.5, 1, 2}, {7, 8, 9}};
  CheckNear(fed(frame, &how),
            ReferenceImage({packed, kNv21, 2, 4, 0, {1, -2, 3, 6}, {}, 0, true},
                           {5, 7, kBgr, {0.1, 0.2, 0.3}, {0.5, 1, 2}, {7, 8, 9}}, kNchw, false));

  const auto status = [&] { return oarlock_session_set_pictures(made, "x", &plain, 1, &zeros); };
  CHECK(oarlock_session_set_pictures(made, "x", nullptr, 1, &how) == OARLOCK_STATUS_INVALID_INPUT);
  CHECK(oarlock_session_set_pictures(nullptr, "x", &plain, 1, &how) ==
        OARLOCK_STATUS_INVALID_INPUT);
  --plain.byte_size;
  CHECK(status() == OARLOCK_STATUS_INVALID_INPUT);
  zeros.reserved[3] = 1;
  CHECK(status() == OARLOCK_STATUS_UNSUPPORTED);
}

TEST_CASE("the structs for pictures keep their sizes") {
  if (sizeof(void*) != 8) return;
  CHECK(sizeof(PictureView) == 176);
  CHECK(sizeof(oarlock_picture) == 176);
  CHECK(sizeof(Preprocessing) == 184);
  CHECK(sizeof(oarlock_preprocessing) == 184);
}

std::unique_ptr<cv::Tensor> LiteTensor(const Dims& shape) {
  const Blob program = WriteNb(Echo(DataType::kFloat32, {-1, 3, -1, -1}));
  paddle::lite_api::MobileConfig config;
  config.set_model_from_buffer(reinterpret_cast<const char*>(program.data()), program.size());
  auto tensor = paddle::lite_api::CreatePaddlePredictor(config)->GetInput(0);
  tensor->Resize(shape);
  return tensor;
}

TEST_CASE("Paddle-Lite: a camera frame is converted, resized and normalised") {
  const Bytes frame = RandomBytes(10 * 9);
  const PictureView view = {
      .pixels = frame, .format = kNv21, .width = 10, .height = 6, .full_range = true};
  cv::ImagePreprocess steps(cv::NV21, cv::BGRA, {.ih = 6, .iw = 10, .oh = 4, .ow = 7});
  Bytes converted(10 * 6 * 4);
  Bytes resized(7 * 4 * 4);
  steps.image_convert(frame.data(), converted.data());
  steps.image_resize(converted.data(), resized.data());
  CHECK(resized == ReferenceLevels(view, kBgra, 7, 4));

  const std::array means = {103.94F, 116.78F, 0.0F};
  const std::array scales = {0.017F, 0.0F, -1 / 255.0F};
  const auto tensor = LiteTensor({1, 3, 4, 7});
  for (const auto layout : {DATALAYOUT(kNCHW), DATALAYOUT(kNHWC)}) {
    steps.image_to_tensor(resized.data(), tensor.get(), layout, means.data(), scales.data());
    std::vector<float> wanted(3 * 28);
    for (int i = 0; i < 28; ++i) {
      for (int c = 0; c < 3; ++c) {
        wanted[layout == DATALAYOUT(kNCHW) ? c * 28 + i : i * 3 + c] =
            (resized[i * 4 + c] - means[c]) * scales[c];
      }
    }
    CHECK(ToVector(std::span(tensor->data<float>(), wanted.size())) == wanted);
  }
  CHECK_ERROR(steps.image_to_tensor(converted.data(), tensor.get(), cv::BGRA, 10, 6,
                                    DATALAYOUT(kNCHW), means.data(), scales.data()),
              kInvalidInput, "call Resize first");
}

TEST_CASE("Paddle-Lite: the luma and each chroma of a frame are resized apart") {
  const Bytes frame = {0, 4, 8, 12, 4, 8, 12, 16, 10, 200, 30, 100};
  Bytes half(6);
  cv::ImagePreprocess(cv::NV12, cv::NV12, {2, 4, 2, 2}).image_resize(frame.data(), half.data());
  CHECK(half == Bytes{2, 10, 6, 14, 20, 150});
}

// Each number becomes a pixel whose bytes all differ.
Bytes PixelsOf(const Bytes& numbers, int size) {
  Bytes pixels;
  for (const uint8_t number : numbers) {
    for (int byte = 0; byte < size; ++byte) pixels.push_back(number * 4 + byte);
  }
  return pixels;
}

TEST_CASE("Paddle-Lite: pictures are turned, flipped and cropped") {
  for (const auto& [format, size] : {std::pair(cv::GRAY, 1), {cv::BGR, 3}, {cv::RGBA, 4}}) {
    const Bytes picture = PixelsOf({1, 2, 3, 4, 5, 6}, size);
    Bytes out(picture.size());
    for (const auto& [degrees, wanted] : {std::pair(90.0F, Bytes{4, 1, 5, 2, 6, 3}),
                                          {180.0F, {6, 5, 4, 3, 2, 1}},
                                          {270.0F, {3, 6, 2, 5, 1, 4}}}) {
      cv::ImagePreprocess(cv::NV21, format, {9, 9, 2, 3, cv::X, degrees})
          .image_rotate(picture.data(), out.data());
      CHECK(out == PixelsOf(wanted, size));
    }
    for (const auto& [flip, wanted] :
         {std::pair(cv::X, Bytes{4, 5, 6, 1, 2, 3}), {cv::Y, {3, 2, 1, 6, 5, 4}}}) {
      cv::ImagePreprocess(cv::NV21, format, {9, 9, 2, 3, flip, 0})
          .image_flip(picture.data(), out.data());
      CHECK(out == PixelsOf(wanted, size));
    }
    cv::ImagePreprocess steps(format, format, {});
    Bytes column(2 * size);
    steps.image_crop(picture.data(), column.data(), format, 3, 2, 2, 0, 1, 2);
    CHECK(column == PixelsOf({3, 6}, size));

    // Wide enough for several strips.
    const Bytes large = RandomBytes(70 * 45 * size);
    Bytes turned(large.size());
    Bytes back(large.size());
    steps.image_rotate(large.data(), turned.data(), format, 70, 45, 90);
    steps.image_rotate(turned.data(), back.data(), format, 45, 70, 270);
    CHECK(back == large);
  }
}

TEST_CASE("Paddle-Lite: what it only complains of is an Error") {
  cv::ImagePreprocess steps(cv::RGB, cv::RGB, {2, 2, 2, 2});
  const Bytes picture(16);
  Bytes result(16);
  const uint8_t* in = picture.data();
  uint8_t* out = result.data();
  CHECK_ERROR(steps.image_convert(in, out, cv::YUV422, cv::RGB), kUnsupported, "format 15");
  CHECK_ERROR(steps.image_convert(in, out, cv::RGB, cv::NV21), kInvalidInput, "converted to NV21");
  CHECK_ERROR(steps.image_convert(nullptr, out), kInvalidInput, "null");
  CHECK_ERROR(steps.image_resize(in, out, cv::RGB, 2, 2, 0, 1), kInvalidInput, "above 0");
  CHECK_ERROR(steps.image_resize(in, out, cv::NV21, 2, 2, 3, 2), kInvalidInput, "even width");
  CHECK_ERROR(steps.image_rotate(in, out, cv::RGB, 2, 2, 45), kInvalidInput, "90, 180 or 270");
  CHECK_ERROR(steps.image_flip(in, out, cv::NV12, 2, 2, cv::X), kInvalidInput, "converted first");
  CHECK_ERROR(steps.image_crop(in, out, cv::RGB, 2, 2, 1, 0, 2, 1), kInvalidInput, "within");
}

}  // namespace
}  // namespace oarlock::testing
