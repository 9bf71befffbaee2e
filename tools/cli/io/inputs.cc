#include "tools/cli/io/inputs.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/io/element_types.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

using ValueOfPort = std::vector<std::optional<std::string>>;

std::string ListPorts(std::span<const Port> ports) {
  std::vector<std::string> texts;
  for (const Port& port : ports)
    texts.push_back(fmt::format("{} ({})", port.name, analysis::TypeOf(port)));
  return ports.empty() ? "the model has no inputs" : "the model takes " + Join(texts);
}

// Gives each [NAME=]VALUE to its port. Those without a name go to the other ports in order, and
// pass over the ports that have a value in `passed_over`.
ValueOfPort Distribute(std::span<const std::string> texts, std::span<const Port> ports,
                       std::string_view flag, const ValueOfPort& passed_over = {}) {
  ValueOfPort values(ports.size());
  std::vector<std::string> unnamed;
  for (const std::string& text : texts) {
    const auto port = std::ranges::find_if(
        ports, [&](const Port& candidate) { return text.starts_with(candidate.name + "="); });
    std::error_code ignored;
    if (port != ports.end()) {
      std::optional<std::string>& value = values[port - ports.begin()];
      if (value) Fail(ErrorCode::kInvalidInput, "{} names {} twice", flag, port->name);
      value = text.substr(port->name.size() + 1);
    } else if (text.find('=') == std::string::npos || std::filesystem::exists(text, ignored)) {
      unnamed.push_back(text);
    } else {
      Fail(ErrorCode::kInvalidInput, "{}: there is no input \"{}\"; {}", flag, Split(text, '=')[0],
           ListPorts(ports));
    }
  }
  size_t next = 0;
  for (size_t i = 0; i < ports.size() && next < unnamed.size(); ++i) {
    if (!values[i] && (passed_over.empty() || !passed_over[i])) values[i] = unnamed[next++];
  }
  if (next < unnamed.size()) {
    Fail(ErrorCode::kInvalidInput, "{}: no input is left for {}; {}", flag, unnamed[next],
         ListPorts(ports));
  }
  return values;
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

// `file` holds the bytes at `path`.
analysis::Array ParseInput(const std::string& path, std::string_view file, const Port& port,
                           const std::optional<Shape>& asked, const PictureOptions& picture,
                           const Limits& limits) {
  try {
    Shape wanted = Shape::Filled(4, -1);
    if (port.shape && !port.shape->empty()) wanted = Shape(*port.shape);
    const analysis::Array array =
        IsPicture(file) ? PictureToArray(file, picture, asked.value_or(wanted),
                                         port.dtype.value_or(DataType::kFloat32), limits)
                        : ParseNpy(file);
    if (asked && array.shape != *asked) {
      Fail(ErrorCode::kInvalidInput, "its shape is {}, but --input_shape says {}", array.shape,
           *asked);
    }
    return Convert(
        array, port.dtype.value_or(ops::IsReal(array.dtype) ? DataType::kFloat32 : array.dtype));
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", path, error.what());
  }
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

void InputFlags::AddFileFlags(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {{"--input", "[NAME=]FILE", "A .npy, PNG or JPEG file; one flag for each input", Into(files_),
        "Inputs"},
       {"--size", "WIDTHxHEIGHT", "Resize pictures to this [the model's size, or their own]",
        [this](const std::string& text) { SetSize(picture_, text); }, "Pictures"},
       {"--mean", "A[,B,C]", "Subtract this from pixels, which go from 0 to 1 [0]",
        [this](const std::string& text) { SetMean(picture_, text); }, "Pictures"},
       {"--std", "A[,B,C]", "Then divide by this [1]",
        [this](const std::string& text) { SetDeviation(picture_, text); }, "Pictures"},
       {"--bgr", "", "Put blue first; --mean and --std follow this order", Into(picture_.bgr),
        "Pictures"}});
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

std::vector<analysis::Array> InputFlags::Make(std::span<const Port> ports, const Limits& limits,
                                              int64_t seed) const {
  const ValueOfPort files = Distribute(files_, ports, "--input");
  const ValueOfPort lods = Distribute(lods_, ports, "--lod");
  const ValueOfPort shapes = Distribute(shapes_, ports, "--input_shape",
                                        shapes_.size() < ports.size() ? files : ValueOfPort());
  std::mt19937 random(static_cast<uint32_t>(seed));
  std::vector<analysis::Array> arrays;
  bool has_picture = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    if (!files[i] && !random_allowed_) {
      Fail(ErrorCode::kInvalidInput, "no file is given for an input: add --input {}=FILE; {}",
           port.name, ListPorts(ports));
    }
    try {
      std::optional<Shape> shape;
      if (shapes[i]) shape = Shape(ParseInts(*shapes[i]));
      if (shape && port.shape && !port.shape->empty() && shape->rank() != std::ssize(*port.shape)) {
        Fail(ErrorCode::kInvalidInput, "it is {}, so the shape {} has the wrong rank",
             analysis::TypeOf(port), *shape);
      }
      const std::string file = files[i] ? ReadFile(*files[i]) : "";
      has_picture = has_picture || IsPicture(file);
      analysis::Array array =
          files[i] ? ParseInput(*files[i], file, port, shape, picture_, limits)
                   : RandomArray(port.dtype.value_or(DataType::kFloat32),
                                 shape ? *shape : DefaultShape(port), random, limits);
      if (lods[i]) {
        array.lod = ParseInts(*lods[i]);
      } else if (!files[i] && port.lod_level > 0 && array.shape.rank() > 0) {
        array.lod = {0, array.shape[0]};
      }
      RequireLodFits(array);
      arrays.push_back(std::move(array));
    } catch (const Error& error) {
      Fail(error.code(), "input {}: {}", port.name, error.what());
    }
  }
  if (!has_picture && picture_ != PictureOptions()) {
    Fail(ErrorCode::kInvalidInput,
         "--size, --mean, --std and --bgr are for pictures, but no --input is a PNG or JPEG file");
  }
  return arrays;
}

}  // namespace oarlock::cli
