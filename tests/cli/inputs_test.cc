#include <cmath>

#include "tests/cli/checks.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"

namespace oarlock::cli::test {
namespace {

using namespace std::string_literals;
using Values = std::vector<double>;

std::string Npy(const std::string& header, const std::string& data, char version = 1) {
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string Header(const std::string& descr, const std::string& shape, bool fortran = false) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", descr,
                     fortran ? "True" : "False", shape);
}

// What a model that takes `dtype` and `shape` is given for `file`.
analysis::Array Fed(const std::string& file, DataType dtype, const std::vector<int64_t>& shape,
                    std::vector<std::string> flags = {}) {
  const Folder folder;
  flags.insert(flags.begin(), {"run", folder.Write("m", Identity(dtype, shape)), "--input",
                               folder.Write("in", file), "--output_dir", folder / "out"});
  Succeed(flags);
  return LoadNpy(folder / "out/output_0.npy");
}

void CheckNotFed(const std::string& file, DataType dtype, const std::vector<int64_t>& shape,
                 const std::string& cause, std::vector<std::string> flags = {}) {
  const Folder folder;
  flags.insert(flags.begin(), {"run", folder.Write("m", Identity(dtype, shape)), "--input",
                               folder.Write("in", file)});
  CheckRefused(flags, cause);
}

TEST_CASE("Every form of .npy is read") {
  const struct {
    std::string file;
    DataType dtype;
    Shape shape;
    Values values;
  } cases[] = {
      {Npy(Header("<f4", ""), "\0\0\xc0\x3f"s), DataType::kFloat32, {}, {1.5}},
      {Npy(Header(">f4", "1,"), "\x3f\xc0\0\0"s, 2), DataType::kFloat32, {1}, {1.5}},
      {Npy(Header("<f2", "1,"), "\0\x3e"s, 3), DataType::kFloat16, {1}, {1.5}},
      {Npy(Header("<f8", "0, 3"), ""), DataType::kFloat64, {0, 3}, {}},
      {Npy(Header("|b1", "2L,"), "\0\7"s), DataType::kBool, {2}, {0, 1}},
      {Npy(Header("|i1", "2, 3", true), "\1\4\2\5\3\6"),
       DataType::kInt8,
       {2, 3},
       {1, 2, 3, 4, 5, 6}},
      {Npy(Header(">u2", "1,"), "\xff\xfe"), DataType::kInt32, {1}, {65534}},
      {Npy(Header("<u4", "1,"), "\0\0\0\x80"s), DataType::kInt64, {1}, {2147483648.0}},
      {Npy(R"({"shape":(1,),"fortran_order":False,"descr":"u1"})", "\xff"),
       DataType::kUint8,
       {1},
       {255}},
  };
  for (const auto& [file, dtype, shape, values] : cases) {
    CAPTURE(file);
    const analysis::Array array = ParseNpy(file);
    CHECK(array.dtype == dtype);
    CHECK((array.shape == shape));
    CHECK(analysis::ToDoubles(array) == values);
  }
}

TEST_CASE("A bad .npy file is refused with its cause") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "empty"},
      {"1,2,3\n", "no .npy"},
      {"PK\3\4", ".npz"},
      {Npy(Header("<f4", "1,"), "abcd", 4), "version, 4"},
      {Npy(Header("<f4", "2,"), "abcd"), "truncated"},
      {Npy(Header("<f4", "1000000000, 1000000"), ""), sizeof(void*) < 8 ? "32-bit" : "truncated"},
      {Npy(Header("<f4", "9999999999, 9999999999"), ""), "too large"},
      {Npy(Header("<f4", "-1,"), ""), "less than 0"},
      {Npy(Header("<f4", "1,"), "abcde"), "follow"},
      {Npy(Header("|O", "1,"), ""), "Python objects"},
      {Npy(Header("<c8", "1,"), ""), "complex"},
      {Npy(Header("<U3", "1,"), ""), "text"},
      {Npy(Header("<u8", "1,"), std::string(8, '\xff')), "does not fit int64"},
      {Npy("{'descr': [('a', '<f4')]}", ""), "records"},
      {Npy("{'descr': '<f4'}", ""), "damaged"},
      {Npy("{'descr': '<f4', 'fortran_order': 1}", ""), "damaged"},
  };
  for (const auto& [file, cause] : cases) CheckNotFed(file, DataType::kFloat32, {-1}, cause);
}

TEST_CASE("Any damage to a .npy file gives an array or an Error") {
  const std::string file = Npy(Header(">i2", "2, 3", true), "abcdefghijkl");
  for (size_t at = 0; at < file.size(); ++at) {
    CHECK_THROWS_AS(ParseNpy(file.substr(0, at)), Error);
    for (const char byte : "\0\xff'(),9"s) {
      std::string changed = file;
      changed[at] = byte;
      try {
        const analysis::Array array = ParseNpy(changed);
        CHECK(array.bytes.size() == 12);
      } catch (const Error& error) {
        CHECK(error.code() != ErrorCode::kIo);
      }
    }
  }
}

TEST_CASE("Arrays are written with NumPy's header, and bfloat16 as float32") {
  const Folder folder;
  const std::string file = ReadFile(folder.Write("a", ArrayOf<int16_t>({2}, {1, 2})));
  CHECK(file == "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }"s +
                    std::string(60, ' ') + "\n\1\0\2\0"s);
  const analysis::Array array = LoadNpy(folder.Write("b", ArrayOf<BFloat16>({}, {BFloat16(1.5F)})));
  CHECK(array.values<float>()[0] == 1.5F);
}

TEST_CASE("Inputs are converted only where nothing is lost") {
  const Folder folder;
  const auto file = [&](const analysis::Array& array) {
    return ReadFile(folder.Write("a", array));
  };
  CHECK(Fed(file(ArrayOf<double>({1}, {0.1})), DataType::kFloat32, {1}).values<float>()[0] == 0.1F);
  CHECK(Fed(file(ArrayOf<int32_t>({1}, {-7})), DataType::kInt64, {1}).values<int64_t>()[0] == -7);
  CheckNotFed(file(ArrayOf<double>({1}, {1e300})), DataType::kFloat32, {1}, "does not fit float32");
  CheckNotFed(file(ArrayOf<int64_t>({1}, {int64_t{1} << 40})), DataType::kInt32, {1},
              "does not fit int32");
  CheckNotFed(file(ArrayOf<uint8_t>({1}, {9})), DataType::kFloat32, {1}, "raw pixels");
  CheckNotFed(file(ArrayOf<float>({1}, {9})), DataType::kInt64, {1}, "astype(\"int64\")");
}

TEST_CASE("Pictures are laid out, resized and normalised") {
  const std::string png = Png(2, 1, {255, 0, 51, 0, 102, 255});
  const auto bytes = [&](const std::vector<int64_t>& shape, const std::vector<std::string>& flags) {
    return analysis::ToDoubles(Fed(png, DataType::kUint8, shape, flags));
  };
  CHECK(bytes({-1, 3, -1, -1}, {}) == Values{255, 0, 0, 102, 51, 255});
  CHECK(bytes({-1, 3, -1, -1}, {"--bgr"}) == Values{51, 255, 0, 102, 255, 0});
  CHECK(bytes({-1, -1, -1, 3}, {}) == Values{255, 0, 51, 0, 102, 255});
  // New centres lie at -0.25, 0.25, 0.75 and 1.25.
  CHECK(bytes({1, 3, 1, 4}, {}) == Values{255, 191, 64, 0, 0, 26, 77, 102, 51, 102, 204, 255});
  CHECK(bytes({1, 3, 1, 4}, {"--size", "1x2"}) == Values{128, 128, 51, 51, 153, 153});

  const Values normal = analysis::ToDoubles(
      Fed(png, DataType::kFloat32, {1, 3, 1, 2}, {"--mean", "[0.5, 0, 0.2]", "--std", "0.5"}));
  const Values expected = {1, -1, 0, 0.8, 0, 1.6};
  for (size_t i = 0; i < expected.size(); ++i) CHECK(std::abs(normal[i] - expected[i]) < 1e-6);

  CHECK(analysis::ToDoubles(Fed(Png(1, 1, {7}), DataType::kUint8, {1, 3, 1, 1})) ==
        Values{7, 7, 7});
  CHECK(analysis::ToDoubles(Fed(Png(1, 1, {7, 7, 7, 9}), DataType::kUint8, {1, 1, 1, 1})) ==
        Values{7});
}

TEST_CASE("A camera's JPEG is turned upright") {
  // Stored three wide and two high, with the first two pixels bright and grey.
  const std::string jpeg = Jpeg(3, 2, {250, 125, 0, 0, 0, 0});
  const std::pair<int, int> bright_and_grey[] = {{0, 1}, {2, 1}, {5, 4}, {3, 4},
                                                 {0, 2}, {1, 3}, {5, 3}, {4, 2}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    CAPTURE(int{orientation});
    const std::string exif = "\xff\xe1\0\x22"s +
                             "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s + orientation +
                             std::string(6, '\0');
    const analysis::Array array =
        Fed(jpeg.substr(0, 2) + exif + jpeg.substr(2), DataType::kUint8, {1, 1, -1, -1});
    CHECK(array.shape[3] == (orientation < 5 ? 3 : 2));
    CHECK(std::abs(array.values<uint8_t>()[bright_and_grey[orientation - 1].first] - 250) < 5);
    CHECK(std::abs(array.values<uint8_t>()[bright_and_grey[orientation - 1].second] - 125) < 5);
  }
}

TEST_CASE("A PNG file may start with an empty chunk of pixels") {
  std::string png = Png(1, 1, {1, 2, 3});
  png.insert(png.find("IDAT") - 4, "\0\0\0\0IDAT\x35\xaf\x06\x1e"s);
  const analysis::Array array = Fed(png, DataType::kUint8, {1, 3, 1, 1});
  CHECK(std::ranges::equal(array.values<uint8_t>(), std::array{1, 2, 3}));
}

TEST_CASE("Mistakes with pictures are named") {
  const std::string png = Png(1, 1, {1, 2, 3});
  const auto refused = [&](const std::string& cause, const std::vector<std::string>& flags) {
    CheckNotFed(png, DataType::kFloat32, {1, 3, -1, -1}, cause, flags);
  };
  refused("divide --mean and --std by 255", {"--mean", "123.675"});
  refused("--std has 2 values", {"--std", "1,2"});
  refused("divided by 0", {"--std", "0"});
  refused("not a number", {"--std", "one"});
  refused("WIDTHxHEIGHT", {"--size", "3,4"});
  refused("max_tensor_bytes", {"--size", "100000"});
  CheckNotFed(png, DataType::kFloat32, {1, 13}, "it is a picture");
  CheckNotFed(png.substr(0, 40), DataType::kFloat32, {1, 3, 1, 1}, "damaged");
  std::string overlong = png;
  overlong[overlong.find("IDAT") - 4] = 0x31;
  CheckNotFed(overlong, DataType::kFloat32, {1, 3, 1, 1}, "a chunk is longer than the file");
  CheckNotFed("\xff\xd8\xff\xc4\x7f\x7f\x11" + std::string(16, 17), DataType::kFloat32,
              {1, 3, 1, 1}, "a Huffman table is too large");
}

TEST_CASE("Inputs are given by name or in order") {
  const Folder folder;
  build::Program program;
  program.AddInput("a", DataType::kFloat32, {-1, -1}, 1);
  program.AddInput("b", DataType::kFloat32, {-1});
  program.AddOp({"elementwise_sub", {{"X", {"a"}}, {"Y", {"b"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  const std::string model = folder.Write("m", program);
  const std::string a = folder.Write("k=v.npy", ArrayOf<float>({2, 1}, {5, 7}));
  const std::string b = folder.Write("b.npy", ArrayOf<float>({1}, {1}));

  CheckHas(Succeed({"run", model, "--input", a, "--input", b}).out, "  4 6\n");
  CheckHas(Succeed({"run", model, "--input", "b=" + b, "--input", a, "--lod", "a=0,1,2"}).out,
           "lod [0, 1, 2]");
  CheckRefused({"run", model, "--input", a}, "add --input b=FILE");
  CheckRefused({"run", model, "--input", "c=" + b}, "no input \"c\"; the model takes a (");
  CheckRefused({"run", model, "--input", "b=" + b, "--input", "b=" + b}, "b twice");
  CheckRefused({"run", model, "--input", a, "--input", b, "--input", b}, "no input is left");
  CheckRefused({"run", model, "--input", a, "--input", b, "--lod", "0,5"}, "input a");
  CheckRefused({"run", model, "--input", a, "--input", folder / "none"}, "No such file");
  CheckRefused({"run", model, "--input", a, "--input", folder / ""}, "directory");

  CHECK(Succeed({"bench", model, "--json", "--input_shape", "3x2:2"}).At("/inputs/1/shape") ==
        "[2]");
  CHECK(Succeed({"bench", model, "--json", "--input", a, "--input_shape", "4"})
            .At("/inputs/1/shape") == "[4]");
  CheckRefused({"bench", model}, "give --input_shape");
  CheckRefused({"bench", model, "--input_shape", "3"}, "wrong rank");
  CheckRefused({"bench", model, "--input_shape", "-1,2"}, "less than 0");
  CheckRefused({"bench", model, "--input_shape", "999999,999999"}, "max_tensor_bytes");
  CheckRefused({"bench", model, "--input", a, "--input_shape", "a=3,1"}, "--input_shape says");
}

}  // namespace
}  // namespace oarlock::cli::test
