#include "tools/cli/io/inputs.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "model_parser/base/checks.h"
#include "model_parser/platform/path.h"
#include "tools/cli/commands/flag_values.h"

namespace oarlock::cli {
namespace {

using ValueOfPort = std::vector<std::optional<std::string>>;

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(platform::Path(path), ignored);
}

bool HoldsPictures(const std::string& path) { return IsFolder(path) || IsPictureFile(path); }

struct SortedValues {
  ValueOfPort named;
  std::vector<std::string> unnamed;
};

// Gives each NAME=VALUE to its port.
SortedValues SortByName(std::span<const std::string> texts, std::span<const Port> ports,
                        std::string_view flag) {
  SortedValues values = {ValueOfPort(ports.size())};
  for (const std::string& text : texts) {
    const auto port = std::ranges::find_if(
        ports, [&](const Port& candidate) { return text.starts_with(candidate.name + "="); });
    std::error_code ignored;
    if (port != ports.end()) {
      std::optional<std::string>& value = values.named[port - ports.begin()];
      if (value) Fail(ErrorCode::kInvalidInput, "{} names {} twice", flag, port->name);
      value = text.substr(port->name.size() + 1);
    } else if (text.find('=') == std::string::npos ||
               std::filesystem::exists(platform::Path(text), ignored)) {
      values.unnamed.push_back(text);
    } else {
      Fail(ErrorCode::kInvalidInput, "{}: there is no input \"{}\"; {}", flag, Split(text, '=')[0],
           ListPorts(ports));
    }
  }
  return values;
}

[[noreturn]] void FailOnSurplus(std::string_view flag, const std::string& value,
                                std::span<const Port> ports) {
  Fail(ErrorCode::kInvalidInput, "{}: no input is left for {}; {}", flag, value, ListPorts(ports));
}

// Values without a name go to the other ports in order, and pass over the ports that have a value
// in `passed_over`.
ValueOfPort Distribute(std::span<const std::string> texts, std::span<const Port> ports,
                       std::string_view flag, const ValueOfPort& passed_over = {}) {
  auto [values, unnamed] = SortByName(texts, ports, flag);
  size_t next = 0;
  for (size_t i = 0; i < ports.size() && next < unnamed.size(); ++i) {
    if (!values[i] && (passed_over.empty() || !passed_over[i])) values[i] = unnamed[next++];
  }
  if (next < unnamed.size()) FailOnSurplus(flag, unnamed[next], ports);
  return values;
}

// The same, but a picture passes over the ports that cannot take one. Returns the pictures for
// which no port is left.
std::vector<std::string> DistributeFiles(std::span<const std::string> texts,
                                         std::span<const Port> ports, PortFiles& files) {
  SortedValues values = SortByName(texts, ports, "--input");
  files = std::move(values.named);
  const bool takes_pictures = std::ranges::any_of(ports, CanTakePicture);
  std::vector<std::string> surplus;
  size_t next = 0;
  for (const std::string& path : values.unnamed) {
    const bool is_picture = takes_pictures && HoldsPictures(path);
    size_t port = next;
    while (port < ports.size() && (files[port] || (is_picture && !CanTakePicture(ports[port]))))
      ++port;
    if (port < ports.size()) {
      files[port] = path;
      next = port + 1;
    } else if (is_picture) {
      surplus.push_back(path);
    } else {
      FailOnSurplus("--input", path, ports);
    }
  }
  return surplus;
}

std::vector<int64_t> ParseInts(std::string text) {
  std::ranges::replace(text, 'x', ',');
  std::vector<int64_t> numbers;
  for (const std::string& item : ParseList(text)) numbers.push_back(ParseInt(item));
  return numbers;
}

std::vector<double> ParseReals(const std::string& text) {
  std::vector<double> numbers;
  for (const std::string& item : ParseList(text)) numbers.push_back(ParseReal(item));
  if (numbers.empty()) Fail(ErrorCode::kInvalidInput, "it needs a number");
  return numbers;
}

void SetSize(PictureOptions& picture, const std::string& text) {
  const std::vector<std::string> dims = Split(text, 'x');
  if (dims.size() > 2 || text.find(',') != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "\"{}\" is not WIDTHxHEIGHT", text);
  }
  picture.width = ParseInt(dims.front(), 1);
  picture.height = ParseInt(dims.back(), 1);
}

void SetMean(PictureOptions& picture, const std::string& text) {
  picture.mean = ParseReals(text);
  if (std::ranges::any_of(picture.mean, [](double mean) { return mean > 1; })) {
    Fail(ErrorCode::kInvalidInput, "pixels go from 0 to 1 here, so divide --mean and --std by 255");
  }
}

void SetDeviation(PictureOptions& picture, const std::string& text) {
  picture.deviation = ParseReals(text);
  if (std::ranges::count(picture.deviation, 0.0) > 0) {
    Fail(ErrorCode::kInvalidInput, "pixels cannot be divided by 0");
  }
}

template <typename Action>
auto About(const Port& port, Action action) {
  return parser::About("input " + port.name, action);
}

Shape ShapeFor(const Port& port, const std::string& text) {
  const Shape shape(ParseInts(text));
  if (port.shape && !port.shape->empty() && shape.rank() != std::ssize(*port.shape)) {
    Fail(ErrorCode::kInvalidInput, "it is {}, so the shape {} has the wrong rank",
         analysis::TypeOf(port), shape);
  }
  return shape;
}

// The declared shape, with a batch of one.
Shape DefaultShape(const Port& port) {
  Shape shape = port.shape ? Shape(*port.shape) : Shape();
  if (shape.rank() > 0 && shape[0] < 0) shape[0] = 1;
  if (!port.shape || std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; })) {
    Fail(ErrorCode::kInvalidInput, "its shape is open ({}); give --input_shape",
         analysis::TypeOf(port));
  }
  return shape;
}

// Real numbers lie between 0 and 1. Integers are 0 or 1, which any table of embeddings holds.
analysis::Array RandomArray(DataType dtype, const Shape& shape, std::mt19937& random,
                            const Limits& limits) {
  if (ByteSize(dtype, shape) > limits.max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "the shape {} exceeds max_tensor_bytes ({})", shape,
         limits.max_tensor_bytes);
  }
  analysis::Array array(dtype, shape);
  VisitDataType(dtype, [&]<typename T>() {
    for (T& value : array.values<T>()) {
      // The standard's distributions differ from library to library, but its engines do not.
      const float unit = static_cast<float>((random() >> 8) + 1) / (1 << 24);
      value = static_cast<T>(ops::IsReal(dtype) ? unit : static_cast<float>(unit > 0.5F));
    }
  });
  return array;
}

// A view refuses offsets that do not fit its rows.
void RequireLodFits(const analysis::Array& array) {
  TensorView(array.dtype, array.bytes.data(), array.shape.dims(), array.lod);
}

}  // namespace

void AddPictureFlags(std::vector<Flag>& flags, PictureOptions& options) {
  flags.insert(
      flags.end(),
      {{"--config", "FILE|none", "How to prepare pictures [the model's inference.yml or the like]",
        Into(options.config), "Pictures"},
       {"--size", "WIDTHxHEIGHT", "Resize pictures to this [the model's size, or their own]",
        [&options](const std::string& text) { SetSize(options, text); }, "Pictures"},
       {"--mean", "A[,B,C]", "Subtract this from pixels, which go from 0 to 1 [0]",
        [&options](const std::string& text) { SetMean(options, text); }, "Pictures"},
       {"--std", "A[,B,C]", "Then divide by this [1]",
        [&options](const std::string& text) { SetDeviation(options, text); }, "Pictures"},
       {"--bgr", "", "Put blue first; --mean and --std follow this order",
        [&options](const std::string& text) { Into(options.bgr.emplace())(text); }, "Pictures"}});
}

void InputFlags::AddFileFlags(std::vector<Flag>& flags) {
  flags.push_back({"--input", "[NAME=]FILE",
                   "A .npy, .npz, PNG, JPEG, BMP, WebP or TIFF file; one flag for each input",
                   Into(files_), "Inputs"});
  AddPictureFlags(flags, picture_);
}

void InputFlags::AddSeriesFlag(std::vector<Flag>& flags) {
  series_allowed_ = true;
  const Setter add = [this](const std::string& path) {
    if (!HoldsPictures(path)) {
      Fail(ErrorCode::kInvalidInput, "no flag takes \"{}\", and it is no picture or folder", path);
    }
    files_.push_back(path);
  };
  flags.push_back(
      {"PICTURES", "FILE...", "Pictures, or folders of them, to run the model on", add});
}

void InputFlags::AddShapeFlags(std::vector<Flag>& flags) {
  random_allowed_ = true;
  const Setter add_shapes = [this](const std::string& text) {
    for (std::string& shape : Split(text, ':')) shapes_.push_back(std::move(shape));
  };
  flags.push_back({"--input_shape", "[NAME=]SHAPE", "Such as 1,3,640,640, with : between inputs",
                   add_shapes, "Inputs"});
}

void InputFlags::AddLodFlag(std::vector<Flag>& flags) {
  flags.push_back({"--lod", "[NAME=]OFFSETS", "Where sequences start, and the total: 0,9,23",
                   Into(lods_), "Inputs"});
}

void InputFlags::AddAllFlags(std::vector<Flag>& flags) {
  AddShapeFlags(flags);
  AddFileFlags(flags);
  AddLodFlag(flags);
}

Feed InputFlags::Open(const ModelFile& model, std::span<const Port> ports) const {
  Feed feed = {{model, {ports.begin(), ports.end()}, picture_}};
  std::vector<std::string> more = DistributeFiles(files_, ports, feed.files);
  std::vector<size_t> picture_ports;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (feed.files[i] && CanTakePicture(ports[i]) && HoldsPictures(*feed.files[i])) {
      picture_ports.push_back(i);
    }
  }
  if (!series_allowed_ || picture_ports.size() != 1) {
    if (!more.empty()) FailOnSurplus("--input", more[0], ports);
    return feed;
  }
  feed.series_port = picture_ports[0];
  more.insert(more.begin(), *feed.files[feed.series_port]);
  if (more.size() == 1 && !IsFolder(more[0])) return feed;
  for (const std::string& path : more) {
    std::ranges::move(IsFolder(path) ? ListPictures(path) : std::vector{path},
                      std::back_inserter(feed.series));
  }
  return feed;
}

Inputs InputFlags::Make(const Feed& feed, int64_t seed) const {
  const std::span<const Port> ports = feed.reader.ports();
  const ValueOfPort lods = Distribute(lods_, ports, "--lod");
  const ValueOfPort shape_texts = Distribute(
      shapes_, ports, "--input_shape", shapes_.size() < ports.size() ? feed.files : ValueOfPort());
  std::vector<std::optional<Shape>> shapes(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (shape_texts[i])
      shapes[i] = About(ports[i], [&] { return ShapeFor(ports[i], *shape_texts[i]); });
  }
  Sample sample = feed.reader.ReadFiles(feed.files, shapes);
  std::mt19937 random(static_cast<uint32_t>(seed));
  Inputs inputs = {.picture = std::move(sample.picture)};
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    std::optional<analysis::Array>& array = sample.arrays[i];
    if (!array && !random_allowed_) {
      Fail(ErrorCode::kInvalidInput, "no file is given for an input: add --input {}=FILE; {}",
           port.name, ListPorts(ports));
    }
    About(port, [&] {
      if (!array) {
        array =
            RandomArray(port.dtype.value_or(DataType::kFloat32),
                        shapes[i] ? *shapes[i] : DefaultShape(port), random, feed.reader.limits());
        if (port.lod_level > 0 && array->shape.rank() > 0) array->lod = {0, array->shape[0]};
      }
      if (lods[i]) array->lod = ParseInts(*lods[i]);
      RequireLodFits(*array);
      inputs.arrays.push_back(std::move(*array));
    });
  }
  if (!inputs.picture && picture_ != PictureOptions()) {
    Fail(ErrorCode::kInvalidInput,
         "--size, --mean, --std and --bgr are for pictures, as is --config, but no --input is one");
  }
  return inputs;
}

Inputs InputFlags::Make(const ModelFile& model, std::span<const Port> ports, const Console& console,
                        int64_t seed) const {
  const Feed feed = Open(model, ports);
  Inputs inputs = Make(feed, seed);
  if (const std::string steps = feed.reader.DescribeSteps(); !steps.empty()) console.Note(steps);
  return inputs;
}

}  // namespace oarlock::cli
