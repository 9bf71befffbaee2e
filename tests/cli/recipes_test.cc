// A model's YAML file: its steps against PaddleX's, and what is done with a file that is not right.
#include <cmath>
#include <filesystem>

#include "model_parser/archive.h"
#include "tests/cli/checks.h"
#include "tests/support/archives.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/results/findings.h"

namespace oarlock::cli::test {
namespace {

using analysis::ToDoubles;
using Values = std::vector<double>;
using Arrays = std::map<std::string, analysis::Array>;

const std::string kCases = "tests/data/recipes/";

Arrays LoadNpz(const std::string& path) {
  const std::string file = ReadFile(path);
  Arrays arrays;
  for (const auto& [name, bytes] : parser::Unpack({parser::AsBytes(file)}, {})) {
    arrays[name.substr(0, name.find('.'))] = ParseNpy(parser::AsText(bytes.view));
  }
  return arrays;
}

void CheckNear(const Values& got, const Values& wanted, double tolerance) {
  REQUIRE(got.size() == wanted.size());
  double worst = 0;
  for (size_t i = 0; i < got.size(); ++i) worst = std::max(worst, std::abs(got[i] - wanted[i]));
  CHECK(worst <= tolerance);
}

// What one level of 255 comes to in the input.
double LevelOf(const Recipe& recipe) {
  for (const Step& step : recipe.steps) {
    const auto* normalize = std::get_if<Normalize>(&step.action);
    if (normalize != nullptr) return 1 / (255 * std::ranges::min(normalize->deviation));
  }
  return 1;
}

void CheckFindings(const Findings& findings, const Arrays& wanted) {
  Values boxes;
  Values extents;
  for (const Region& region : findings.regions) {
    boxes.push_back(static_cast<double>(region.class_index));
    for (const auto& [x, y] : region.corners) boxes.insert(boxes.end(), {x, y});
    const auto [left, right] = std::ranges::minmax(region.corners, {}, &Point::x);
    const auto [top, bottom] = std::ranges::minmax(region.corners, {}, &Point::y);
    extents.insert(extents.end(), {left.x, top.y, right.x, bottom.y});
  }
  // PaddleX gives whole pixels.
  if (wanted.contains("boxes")) {
    const bool has_classes = !findings.regions.empty() && findings.regions[0].class_index >= 0;
    CheckNear(boxes, ToDoubles(wanted.at("boxes")), has_classes ? 1e-6 : 1);
  }
  if (wanted.contains("extents")) CheckNear(extents, ToDoubles(wanted.at("extents")), 1);
  if (wanted.contains("text"))
    CHECK(findings.texts.at(0).text == parser::AsText(wanted.at("text").bytes));
  if (wanted.contains("score"))
    CheckNear({findings.texts.at(0).score}, ToDoubles(wanted.at("score")), 1e-6);
  if (wanted.contains("classes")) {
    Values classes;
    for (const ScoredClass& best : findings.classes.at(0))
      classes.push_back(static_cast<double>(best.index));
    CHECK(classes == ToDoubles(wanted.at("classes")));
  }
}

TEST_CASE("Pictures are prepared, and outputs are read, as by PaddleX") {
  const std::string picture = ReadFile(kCases + "picture.png");
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kCases)) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".yml") continue;
    CAPTURE(path);
    ++count;
    const Recipe recipe = ParseRecipe(ReadFile(path)).value();
    const Arrays wanted = LoadNpz(path.replace_extension(".npz"));
    const auto [input, placement] = Prepare(picture, recipe, {"x"}, {});
    REQUIRE((input.shape == wanted.at("x").shape));
    // Rounding in fixed point moves a value by a level, and float16 by an eighth of one.
    CheckNear(ToDoubles(input), ToDoubles(wanted.at("x")), 1.13 * LevelOf(recipe));
    for (const char* name : {"im_shape", "scale_factor"}) {
      if (!wanted.contains(name)) continue;
      CHECK(ToDoubles(DescribePlacement({name}, placement).value()) == ToDoubles(wanted.at(name)));
    }
    std::vector<analysis::Array> outputs;
    for (const auto& [name, array] : wanted) {
      if (name.starts_with("output_")) outputs.push_back(array);
    }
    if (outputs.empty()) continue;
    CheckFindings(Decode({outputs, placement, recipe.bgr, true}, recipe.decoding), wanted);
  }
  CHECK(count >= 20);
}

// A model that gives its input back, with a YAML file beside it and a picture of one colour.
class Download {
 public:
  explicit Download(const std::string& yaml, const std::string& name = "inference.yml") {
    folder_.Write("m", Identity(DataType::kFloat32, {-1, 3, -1, -1}));
    folder_.Write(name, yaml);
    folder_.Write("a.png", Png(2, 1, {255, 51, 0, 255, 51, 0}));
  }

  std::vector<std::string> Command(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"run", folder_ / "m.pdmodel", "--input", folder_ / "a.png",
                                 "--output_dir", folder_ / "out"});
    return flags;
  }
  analysis::Array Fed(const std::vector<std::string>& flags = {}) const {
    Succeed(Command(flags));
    return LoadNpy(folder_ / "out/output_0.npy");
  }
  const Folder& folder() const { return folder_; }

 private:
  Folder folder_;
};

const std::string kOnePixel = R"(PreProcess:
  transform_ops:
  - DecodeImage: {img_mode: BGR}
  - ResizeImage: {resize_short: 4}
  - CropImage: {size: 1}
  - NormalizeImage: {mean: [0, 0.1, 0.5], std: [1, 1, 0.25], scale: 1./255.}
)";

TEST_CASE("The file is obeyed, the user is told, and flags win") {
  const Download download(kOnePixel);
  CheckNear(ToDoubles(download.Fed()), {0, 0.1, 2}, 1e-6);
  CHECK(Succeed(download.Command()).err ==
        "Following inference.yml: BGR, shorter side to 4, crop to 1x1, mean 0,0.1,0.5, std "
        "1,1,0.25\n");
  CheckNear(ToDoubles(download.Fed({"--mean", "0"})), {0, 0.2, 4}, 1e-6);
  CheckNear(ToDoubles(download.Fed({"--std", "1", "--bgr=false"})), {1, 0.1, -0.5}, 1e-6);
  CHECK((download.Fed({"--size", "5x3"}).shape == Shape{1, 3, 3, 5}));
  CheckHas(Succeed(download.Command({"--size", "5x3"})).err,
           "and the flags: BGR, resize to 5x3, mean");
  CheckNear(ToDoubles(download.Fed({"--config", "none"})), {1, 1, 0.2, 0.2, 0, 0}, 1e-6);
  CheckHas(Succeed(download.Command({"--config", "none"})).err, "need --mean and --std");

  const Folder& folder = download.folder();
  const std::string other = folder.Write("other", "Deploy: {transforms: [{type: Normalize}]}");
  CheckNear(ToDoubles(download.Fed({"--config", other})), {1, 1, -0.6, -0.6, -1, -1}, 1e-6);
  const std::vector<std::string> bench = {"bench", folder / "m.pdmodel", "--json", "--input",
                                          folder / "a.png"};
  CHECK(Succeed(bench).At("/inputs/0/shape") == "[1,3,1,1]");

  const std::string archive = folder.Write(
      "m.tar",
      testing::Archive(testing::Packing::kTar, {{"det/m.pdmodel", ReadFile(folder / "m.pdmodel")},
                                                {"det/inference.yml", kOnePixel}}));
  CHECK(Succeed({"run", archive, folder / "a.png", "--json"}).At("/outputs/0/shape") ==
        "[1,3,1,1]");
}

TEST_CASE("PaddleDetection's older steps swap channels after normalising") {
  const Download download(R"(arch: Face
Preprocess:
- {type: Normalize, is_scale: false, mean: [55, 1, 0], std: [100, 10, 1], is_channel_first: false}
- {type: Resize, target_size: 1, max_size: 0, interp: 1, use_cv2: true}
- {type: Permute, to_bgr: true, channel_first: true}
)",
                          "infer_cfg.yml");
  CheckNear(ToDoubles(download.Fed()), {0, 5, 2}, 1e-6);
}

TEST_CASE("What is not understood in a file is refused, and named") {
  const auto ops = [](const std::string& step) {
    return "PreProcess:\n  transform_ops:\n  - " + step;
  };
  const std::tuple<std::string, std::string, int> rows[] = {
      {ops("Sharpen:"), "inference.yml: Oarlock does not know the step \"Sharpen\"; to do without",
       3},
      {ops("\"\\e[2J\":"), "\\x1b[2J", 3},
      {ops("CropImage: {size: 1, mode: TL}"), "line 3: Oarlock does not know the setting \"mode\"",
       3},
      {ops("ResizeImage: {size: 9, interpolation: random}"), "interpolation is \"random\"", 3},
      {ops("DecodeImage: {img_mode: GRAY}"), "img_mode is \"GRAY\"", 3},
      {"Preprocess: [{type: LetterBoxResize}]", "\"LetterBoxResize\"", 3},
      {"Deploy: {transforms: [{type: RandomBlur}]}", "\"RandomBlur\"", 3},
      {"Preprocessing: [{type: Resize}]", "no steps for pictures", 3},
      {ops("NormalizeImage: {scale: __import__('os')}"), "scale must be a number", 2},
      {ops("NormalizeImage: {scale: 1/0}"), "scale must be a number", 2},
      {ops("NormalizeImage: {std: [1, 0, 1]}"), "std must not be 0", 2},
      {ops("NormalizeImage: {mean: []}"), "empty list", 2},
      {ops("NormalizeImage: {mean: [1, 2]}"), "has 2 values", 2},
      {ops("NormalizeImage: {mean: 0, mean: 1}"), "has mean twice", 2},
      {ops("NormalizeImage:\n    mean: 0"), "one step in each item", 2},
      {ops("ResizeImage: {size: -4}"), "whole number from 1", 2},
      {ops("ResizeImage: {size: 1000000}"), "max_tensor_bytes", 2},
      {ops("ResizeImage: {}"), "lacks size", 2},
      {ops("CropImage: {size: 9}"), "2x1 is too small to crop to 9x9", 2},
      {ops("PaddingTableImage: {size: 1}"), "too large to pad", 2},
      {ops("ToCHWImage:\n---\na: 1"), "after its document", 2},
      {"", "empty", 2},
      {"a: [", "not valid YAML", 2},
      {"text", "must hold names with values", 2},
      {"a: &a [*a]", "holds itself", 2},
      {"a: " + std::string(100, '[') + std::string(100, ']'), "too deeply", 2},
  };
  for (const auto& [yaml, cause, status] : rows) {
    CAPTURE(yaml);
    const Download download(yaml);
    CheckRefused(download.Command(), cause, status);
    Succeed(download.Command({"--config", "none"}));
  }
}

TEST_CASE("Arrays do not open the file, and outputs that cannot be read are only saved") {
  const Download damaged("a: [");
  const std::string array =
      damaged.folder().Write("a.npy", analysis::Array(DataType::kFloat32, {1, 3, 1, 1}));
  CHECK(Succeed({"run", damaged.folder() / "m.pdmodel", "--input", array}).err.empty());

  const Download download(kOnePixel + "PostProcess: {name: SARLabelDecode}");
  CheckHas(Succeed(download.Command()).err, "Only the arrays are written");
  CheckRefused({"run", download.folder() / "m.pdmodel", download.folder() / "a.png"},
               "\"SARLabelDecode\"; --output_dir", 3);
}

TEST_CASE("A setting of the result that is not understood leaves the steps in force") {
  const Download download(kOnePixel + "PostProcess: {Topk: {class_id_map_file: a.txt}}");
  CheckNear(ToDoubles(download.Fed()), {0, 0.1, 2}, 1e-6);
  CheckRefused({"run", download.folder() / "m.pdmodel", download.folder() / "a.png"},
               "\"class_id_map_file\"", 3);
}

TEST_CASE("A dictionary is read as PyYAML writes it") {
  const Recipe recipe = ParseRecipe(kOnePixel + R"(PostProcess:
  name: CTCLabelDecode
  character_dict:
  - "\_"
  - "\N"
  - "\u4E20"
  - 丠
  - ''''
  - '~'
  - ' '
  - n
  - &again '0'
  - *again
)")
                            .value();
  CHECK(recipe.decoding.labels ==
        std::vector<std::string>{"\u00a0", "\xc2\x85", "丠", "丠", "'", "~", " ", "n", "0", "0"});
}

}  // namespace
}  // namespace oarlock::cli::test
