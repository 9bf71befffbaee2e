// Pictures in every format, several in one run, and the results that are shown and drawn.
#include "tools/cli/pictures/picture.h"

#include <filesystem>

#include "tests/cli/checks.h"
#include "tests/support/archives.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/io/samples.h"

namespace oarlock::cli::test {
namespace {

using Bytes = std::vector<uint8_t>;
using Ints = std::vector<int32_t>;

const std::string kPictures = "tests/data/pictures";

std::string Black(int width, int height) {
  return Png(width, height, Bytes(static_cast<size_t>(width) * height * 3));
}

bool IsBlack(const Picture& picture, int64_t x, int64_t y) {
  return std::count(picture.At(x, y), picture.At(x, y) + 3, 0) == 3;
}

// It takes a picture, and gives the outputs that were added.
struct Canned {
  Canned() { program.AddInput("image", DataType::kFloat32, {-1, 3, -1, -1}); }

  template <typename T>
  Canned& Give(const std::vector<int64_t>& shape, const std::vector<T>& values) {
    const std::string name = fmt::format("w{}", program.weights.size());
    program.AddWeight<T>(name, shape, values);
    program.AddOp({"assign", {{"X", {name}}}, {{"Out", {name + ".out"}}}});
    program.AddOutput(name + ".out");
    return *this;
  }

  // On a black picture of 200x100.
  std::vector<std::string> Command(const std::string& yaml,
                                   std::vector<std::string> flags = {}) const {
    if (!yaml.empty()) folder.Write("inference.yml", yaml);
    flags.insert(flags.begin(),
                 {"run", folder.Write("m", program), folder.Write("a.png", Black(200, 100))});
    return flags;
  }
  Picture Drawn(const std::string& yaml) const {
    Succeed(Command(yaml, {"--output_picture", folder / "out/a.png"}));
    return DecodePicture(ReadFile(folder / "out/a.png"), 3, {});
  }

  build::Program program;
  Folder folder;
};

const std::string kDetector = R"(label_list: ["\e[2Jcat", 狗]
fpn_stride: [32]
Preprocess: [{type: Resize, target_size: [32, 64], keep_ratio: false}]
)";

TEST_CASE("Every format gives the same upright pixels, and no part of a file gives any") {
  Bytes wanted;
  for (uint8_t level = 10; level < 190; level += 10) wanted.push_back(level);
  const Bytes grey = DecodePicture(Png(3, 2, wanted), 1, {}).values;
  const std::vector<std::string> paths = ListPictures(kPictures);
  CHECK(paths.size() == 14);
  for (const std::string& path : paths) {
    CAPTURE(path);
    const std::string file = ReadFile(path);
    const Picture picture = DecodePicture(file, 3, {});
    CHECK((picture.size == Size{3, 2}));
    CHECK(picture.values == wanted);
    CHECK(DecodePicture(file, 1, {}).values == grey);
    CHECK_ERROR(DecodePicture(file, 3, {.max_tensor_bytes = 17}), kLimit, "max_tensor_bytes");
    for (size_t size = 0; size < file.size(); ++size) {
      try {
        // The cut may have taken no more than the orientation.
        Bytes levels = DecodePicture(file.substr(0, size), 3, {}).values;
        std::ranges::sort(levels);
        CHECK(levels == wanted);
      } catch (const Error& error) {
        CHECK(error.code() == ErrorCode::kInvalidInput);
      }
    }
  }
  CHECK_ERROR(DecodePicture(ReadFile(kPictures + "/refused/pages.tif"), 3, {}), kUnsupported,
              "2 pages");
  CHECK_ERROR(DecodePicture(ReadFile(kPictures + "/refused/animated.webp"), 3, {}), kUnsupported,
              "animated");
}

TEST_CASE("A .npz file gives inputs by name or in order") {
  const Folder folder;
  build::Program program;
  program.AddInput("a", DataType::kFloat32, {1});
  program.AddInput("b", DataType::kFloat32, {1});
  program.AddOp({"elementwise_sub", {{"X", {"a"}}, {"Y", {"b"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  const std::string model = folder.Write("m", program);
  const auto npz = [&](const std::vector<std::pair<std::string, double>>& values) {
    std::vector<std::pair<std::string, std::string>> files;
    for (const auto& [name, value] : values)
      files.emplace_back(name + ".npy", EncodeNpy(ArrayOf<double>({1}, {value})));
    return folder.Write(values[0].first + ".npz", testing::Archive(testing::Packing::kZip, files));
  };
  const std::string both = npz({{"b", 2}, {"a", 9}});
  CheckHas(Succeed({"run", model, "--input", both}).out, "  7\n");
  CheckHas(Succeed({"run", model, "--input", npz({{"arr_1", 2}, {"arr_0", 8}})}).out, "  6\n");
  CheckHas(Succeed({"run", model, "--input", both, "--input", "b=" + npz({{"any", 4}})}).out,
           "  5\n");
  CheckRefused({"run", model, "--input", npz({{"a", 1}, {"c", 2}})},
               "c.npy, which is named after no input");
  CheckRefused({"run", model, "--input", npz({{"a", 1}})}, "add --input b=FILE");

  const ModelFile opened = ModelFile::Open(model);
  const SampleReader reader(opened, {opened.inputs().begin(), opened.inputs().end()}, {});
  CHECK(reader.Read(both).at(1).values<float>()[0] == 2);
  CHECK_ERROR(reader.Read(folder / "a.npz"), kInvalidInput, "nothing for the input b");
  CHECK(ListSamples(folder / "").size() == 4);
}

TEST_CASE("A detector is told where the picture lies") {
  const Folder folder;
  build::Program program;
  const std::pair<std::string, std::vector<int64_t>> ports[] = {{"im_shape", {-1, 2}},
                                                                {"image", {-1, 3, -1, -1}},
                                                                {"scale_factor", {-1, 2}},
                                                                {"im_info", {-1, 3}}};
  for (const auto& [name, shape] : ports) {
    program.AddInput(name, DataType::kFloat32, shape);
    program.AddOp({"assign", {{"X", {name}}}, {{"Out", {name + ".out"}}}});
    program.AddOutput(name + ".out");
  }
  std::vector<std::string> command = {"run",     folder.Write("m", program),        "--size", "4x3",
                                      "--input", folder.Write("a.png", Black(8, 2))};
  const std::string out = Succeed(command).out;
  for (const char* values : {"  3 4\n", "  1.5 0.5\n", "  3 4 0.5\n"}) CheckHas(out, values);
  command.insert(command.end(),
                 {"--input", "scale_factor=" + folder.Write("s", ArrayOf<float>({1, 2}, {7, 8}))});
  CheckHas(Succeed(command).out, "  7 8\n");
}

TEST_CASE("Boxes are listed in the picture's pixels, and drawn") {
  Canned model;
  SECTION("as fractions") {
    model.Give<float>({3, 6},
                      {0, 0.9F, 0.25F, 0.5F, 0.75F, 1.1F, 1, 0.4F, 0, 0, 1, 1, -1, 1, 0, 0, 1, 1});
  }
  SECTION("in the input's pixels") {
    model.Give<float>({2, 6}, {1, 0.4F, 0, 0, 9, 9, 0, 0.9F, 16, 16, 48, 32});
  }
  SECTION("before suppression") {
    model.Give<float>({1, 2, 4}, {16, 16, 48, 32, 17, 16, 48, 32})
        .Give<float>({1, 2, 2}, {0.9F, 0.8F, 0, 0.4F});
  }
  SECTION("from PicoDet's heads") {
    // The first cell's centre is (16, 16). Its edges are 0, 0, 1 and 0.5 strides away.
    model.Give<float>({1, 2, 2}, {0.9F, 0, 0, 0.4F})
        .Give<float>({1, 2, 8}, {99, 0, 99, 0, 0, 99, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  }
  const Result json = Succeed(model.Command(kDetector, {"--json"}));
  CHECK(json.Size("/boxes") == 1);
  CHECK(json.At("/boxes/0/corners") == "[[50.0,50.0],[150.0,100.0]]");
  CHECK(json.At("/boxes/0/label") == R"("\u001b[2Jcat")");
  CheckHas(Succeed(model.Command(kDetector)).out, "0.9000  \\x1b[2Jcat  50,50 150,100\n");
  CHECK(Succeed(model.Command(kDetector, {"--json", "--threshold", "0.3"})).At("/boxes/1/label") ==
        "\"狗\"");

  const Picture drawn = model.Drawn(kDetector);
  CHECK((drawn.size == Size{200, 100}));
  CHECK(!IsBlack(drawn, 50, 75));
  CHECK(!IsBlack(drawn, 150, 75));
  CHECK(IsBlack(drawn, 100, 75));
  CHECK(IsBlack(drawn, 20, 75));
}

TEST_CASE("Layout boxes come in reading order, and instances with their masks") {
  Canned model;
  model.Give<float>({2, 7}, {0, 0.9F, 0, 16, 32, 32, 5, 1, 0.6F, 32, 0, 64, 16, 2})
      .Give<int32_t>({2, 2, 2}, {0, 0, 1, 0, 0, 0, 0, 0});
  CHECK(Succeed(model.Command(kDetector, {"--json"})).At("/boxes/0/class") == "1");
  const Picture drawn = model.Drawn(kDetector);
  CHECK(!IsBlack(drawn, 50, 75));
  CHECK(IsBlack(drawn, 150, 75));
  CHECK(IsBlack(drawn, 150, 30));
}

TEST_CASE("A mask is brought back from under the padding") {
  const std::string yaml = "Deploy: {transforms: [{type: Padding, target_size: [400, 100]}]}";
  Canned model;
  SECTION("of classes") { model.Give<int64_t>({1, 1, 4}, {0, 1, 2, 2}); }
  SECTION("of scores") { model.Give<float>({1, 2, 1, 4}, {3, 0, 0, 0, 1, 2, 2, 2}); }
  SECTION("of one class") { model.Give<float>({1, 1, 1, 4}, {0.4F, 0.6F, 0, 0}); }
  CHECK(Succeed(model.Command(yaml, {"--json"})).At("/mask") ==
        R"([{"class":0,"share":0.5},{"class":1,"share":0.5}])");
  const Picture drawn = model.Drawn(yaml);
  CHECK(IsBlack(drawn, 99, 50));
  CHECK(!IsBlack(drawn, 100, 50));
}

TEST_CASE("An unwarped picture is written in its own colours") {
  const Folder folder;
  folder.Write("inference.yml", "Global: {model_name: UVDoc}");
  Succeed({"run", folder.Write("m", Identity(DataType::kFloat32, {1, 3, -1, -1})),
           kPictures + "/plain.bmp", "--output_picture", folder / "flat.BMP"});
  CHECK(DecodePicture(ReadFile(folder / "flat.BMP"), 3, {}).values ==
        DecodePicture(ReadFile(kPictures + "/plain.bmp"), 3, {}).values);
}

TEST_CASE("Text is read with a dictionary from a flag, and classes with the file's labels") {
  Canned recogniser;
  std::vector<float> scores;
  for (const int best : {1, 1, 0, 1, 3, 2}) {
    for (int i = 0; i < 4; ++i) scores.push_back(i == best ? 0.5F : 0);
  }
  recogniser.Give<float>({1, 6, 4}, scores);
  const std::string dictionary = recogniser.folder.Write("d", "韩\r\n\x1b\r\n");
  CheckHas(Succeed(recogniser.Command("", {"--labels", dictionary})).out, "0.5000\n  韩韩 \\x1b\n");
  CheckRefused(recogniser.Command("", {"--output_picture", "a.png"}), "no boxes, mask or picture");
  const std::string steps = "PreProcess: {transform_ops: [ToCHWImage: ]}\nPostProcess: ";
  CheckRefused(recogniser.Command(steps + "{name: CTCLabelDecode, character_dict: [a]}"),
               "has 1 characters, but the output has 4 classes", 3);

  Canned classifier;
  classifier.Give<float>({1, 3}, {0.25F, 0.75F, 0.5F});
  const auto classes = [&](const std::string& post, std::vector<std::string> flags = {}) {
    flags.emplace_back("--json");
    return Succeed(classifier.Command(steps + post, flags));
  };
  const std::string best = "{Topk: {topk: 1, label_list: [a, b, c]}}";
  CHECK(classes(best).At("/top_k") == R"([[{"class":1,"label":"b","score":0.75}]])");
  CHECK(classes(best, {"--top_k", "2"}).At("/top_k/0/1/label") == "\"c\"");
  CheckHas(classes("{Topk: {label_list: [a, b]}}").err, "3 classes but 2 labels");
  CHECK(classes("{MultiLabelThreshOutput: {threshold: {default: 0.6, 0: 0.2}}}")
            .At("/top_k/0/1/class") == "0");
  CHECK(std::abs(classes("{NormalizeFeatures: }").Number("/features/0") - 1 / std::sqrt(14)) <
        1e-9);
  CheckRefused(classifier.Command(steps + best, {"--threshold", "0.1"}), "--threshold");
}

TEST_CASE("Several pictures run in turn, and one that fails does not stop the others") {
  Canned model;
  model.Give<float>({1, 6}, {0, 0.9F, 0, 0, 1, 1});
  const Folder& folder = model.folder;
  MakeFolder(folder / "in");
  folder.Write("in/A.png", Black(4, 2));
  folder.Write("in/broken.jpg", "");
  folder.Write("in/no ending", Black(6, 2));
  folder.Write("in/notes.txt", "hello");
  folder.Write("in/._A.png", "");
  const Result result =
      Oarlock(model.Command(kDetector, {folder / "in", "--json", "--output_dir", folder / "arrays",
                                        "--output_picture", folder / "drawn"}),
              /*terminal=*/true);
  CHECK(result.status == 2);
  CheckHas(result.err, "picture 4 of 4");
  CheckHas(result.err, "1 of 4 pictures failed");
  CheckHas(result.At("/pictures/2/error"), "broken.jpg: it is empty");
  CHECK(result.At("/pictures/3/boxes/0/corners/1") == "[6.0,2.0]");
  for (const char* file :
       {"drawn/a.png", "drawn/A-2.png", "drawn/no ending.png", "arrays/A-2/output_0.npy"}) {
    CHECK(std::filesystem::exists(folder / file));
  }
  CheckHas(Succeed(model.Command(kDetector, {"--input", folder / "in/A.png"})).out, "in/A.png\n");
  CheckRefused(model.Command(kDetector, {folder / "in/A.png", "--output_picture", folder / ""}),
               "would replace");
  CheckRefused(model.Command(kDetector, {"--output_picture", folder / "a.png"}), "would replace");
  CheckRefused(model.Command(kDetector, {folder / "in", "--output_picture", "b.png"}),
               "name a folder");
  CheckRefused(model.Command(kDetector, {"--output_picture", "b.gif"}), "must end in");
  CheckRefused(model.Command(kDetector, {folder / "arrays"}), "holds no pictures");
}

TEST_CASE("A size that does not fit the network gets the nearest that does") {
  const Folder folder;
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 3, -1, -1});
  program.AddOp({"pool2d",
                 {{"X", {"x"}}},
                 {{"Out", {"small"}}},
                 {{"pooling_type", std::string("max")},
                  {"ksize", Ints{8, 8}},
                  {"strides", Ints{8, 8}},
                  {"paddings", Ints{0, 0}}}});
  program.AddOp({"nearest_interp_v2",
                 {{"X", {"small"}}},
                 {{"Out", {"large"}}},
                 {{"scale", std::vector<float>{8, 8}}}});
  program.AddOp({"elementwise_add", {{"X", {"x"}}, {"Y", {"large"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  const std::string model = folder.Write("m", program);
  const std::string picture = folder.Write("a.png", Black(30, 17));
  CheckRefused({"run", model, picture}, "add --size 32x16");
  Succeed({"run", model, picture, "--size", "32x16"});
  CheckRefused({"run", model, picture, "--size", "3"}, "add --size 8x8");
  CheckRefused({"bench", model, "--input_shape", "1,3,17,30"}, "takes is [1, 3, 16, 32]");
}

}  // namespace
}  // namespace oarlock::cli::test
