#include "tools/cli/io/samples.h"

#include <algorithm>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "model_parser/base/checks.h"
#include "model_parser/file_tree.h"
#include "model_parser/platform/path.h"
#include "tools/cli/io/element_types.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/pictures/picture.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

using parser::About;

bool IsNpz(std::string_view file) { return file.starts_with("PK\3\4"); }

analysis::Array ConvertFor(const Port& port, const analysis::Array& array) {
  return Convert(array,
                 port.dtype.value_or(ops::IsReal(array.dtype) ? DataType::kFloat32 : array.dtype));
}

std::vector<std::string> ListFiles(const std::string& folder, bool with_arrays) {
  const parser::FileTree disk;
  if (!disk.IsFolder(folder)) Fail(ErrorCode::kIo, "{} is not a folder", folder);
  std::vector<std::string> paths;
  for (const platform::Path& path : disk.List(folder)) {
    const std::string ending = parser::Lower(path.extension());
    const bool is_array = ending == ".npy" || ending == ".npz";
    if (disk.IsFile(path) && (is_array ? with_arrays : IsPictureFile(path))) paths.push_back(path);
  }
  if (paths.empty()) {
    Fail(ErrorCode::kInvalidInput, "the directory {} holds no pictures{}", folder,
         with_arrays ? ", .npy or .npz files" : "");
  }
  return paths;
}

}  // namespace

SampleReader::SampleReader(ModelFile model, std::vector<Port> ports, PictureOptions options)
    : model_(std::move(model)), ports_(std::move(ports)), options_(std::move(options)) {}

std::vector<analysis::Array> SampleReader::Read(const std::string& path) const {
  if (ports_.empty()) Fail(ErrorCode::kInvalidInput, "{}", ListPorts(ports_));
  const auto taker =
      IsPictureFile(path) ? std::ranges::find_if(ports_, CanTakePicture) : ports_.end();
  PortFiles files(ports_.size());
  files[taker != ports_.end() ? taker - ports_.begin() : 0] = path;
  std::vector<analysis::Array> arrays;
  for (std::optional<analysis::Array>& array : ReadFiles(files).arrays) {
    if (!array) {
      Fail(ErrorCode::kInvalidInput, "{} gives nothing for the input {}; a .npz file can name each",
           path, ports_[arrays.size()].name);
    }
    arrays.push_back(std::move(*array));
  }
  return arrays;
}

Sample SampleReader::ReadFiles(const PortFiles& files,
                               std::span<const std::optional<Shape>> shapes) const {
  Sample sample;
  sample.arrays.resize(ports_.size());
  const auto shape_of = [&](size_t port) { return shapes.empty() ? std::nullopt : shapes[port]; };
  for (size_t i = 0; i < ports_.size(); ++i) {
    if (!files[i]) continue;
    const std::string subject = "input " + ports_[i].name;
    std::string file = About(subject, [&] { return ReadFile(*files[i]); });
    if (IsPicture(file)) LoadRecipe();
    About(subject + ": " + *files[i], [&] {
      if (IsPicture(file)) {
        ReadPicture(std::move(file), *files[i], i, shape_of(i), sample);
      } else if (IsNpz(file)) {
        ReadArrays(file, i, files, sample);
      } else {
        sample.arrays[i] = ConvertFor(ports_[i], ParseNpy(file));
      }
    });
  }
  for (size_t i = 0; i < ports_.size(); ++i) {
    std::optional<analysis::Array>& array = sample.arrays[i];
    if (!array && sample.picture) array = DescribePlacement(ports_[i], sample.picture->placement);
    if (const auto shape = shape_of(i); array && shape && array->shape != *shape) {
      Fail(ErrorCode::kInvalidInput, "input {}: its shape is {}, but --input_shape says {}",
           ports_[i].name, array->shape, *shape);
    }
  }
  return sample;
}

void SampleReader::ReadPicture(std::string file, const std::string& path, size_t port,
                               const std::optional<Shape>& shape, Sample& sample) const {
  Port wanted = ports_[port];
  if (shape) wanted.shape.emplace(shape->begin(), shape->end());
  if (shape && CanTakePicture(wanted) && options_.width == 0 && !recipe_->source.empty()) {
    if (shape->size() == 0) Fail(ErrorCode::kInvalidInput, "a picture cannot be {}", *shape);
    ImposeSize(*recipe_, PictureSizeIn(*shape));
  }
  const auto [array, placement] = Prepare(file, *recipe_, wanted, limits());
  sample.arrays[port] = ConvertFor(wanted, array);
  if (!sample.picture) sample.picture = {path, std::move(file), port, placement};
}

// numpy.savez calls the arrays that were given no name arr_0, arr_1...
void SampleReader::ReadArrays(std::string_view npz, size_t port, const PortFiles& files,
                              Sample& sample) const {
  const parser::Members members =
      About("the .npz file", [&] { return parser::Unpack({parser::AsBytes(npz)}, limits()); });
  if (members.empty()) Fail(ErrorCode::kInvalidInput, "it holds no array");
  for (const auto& member : members) {
    const std::string& name = member.first;
    const auto named = std::ranges::find_if(
        ports_, [&](const Port& candidate) { return name == candidate.name + ".npy"; });
    auto index = static_cast<size_t>(named - ports_.begin());
    if (named == ports_.end() && members.size() == 1) index = port;
    for (size_t i = 0; i < ports_.size() && index == ports_.size(); ++i) {
      if (name == fmt::format("arr_{}.npy", i)) index = i;
    }
    if (index == ports_.size()) {
      Fail(ErrorCode::kInvalidInput, "it holds {}, which is named after no input; {}",
           Shorten(name, 60), ListPorts(ports_));
    }
    if (index != port && files[index]) continue;
    sample.arrays[index] = About(name, [&] {
      return ConvertFor(ports_[index], ParseNpy(parser::AsText(member.second.view)));
    });
  }
}

void SampleReader::LoadRecipe() const {
  if (!recipe_) recipe_ = RecipeFor(model_, options_);
}

std::string SampleReader::DescribeSteps() const {
  if (!recipe_) return {};
  PictureOptions flags = options_;
  flags.config.clear();
  const bool has_flags = flags != PictureOptions();
  if (!recipe_->source.empty()) {
    return fmt::format("Following {}{}: {}", recipe_->source, has_flags ? " and the flags" : "",
                       Describe(*recipe_));
  }
  const auto taker = std::ranges::find_if(ports_, CanTakePicture);
  const bool takes_levels = taker == ports_.end() || taker->dtype == DataType::kUint8;
  if (takes_levels || !flags.mean.empty() || !flags.deviation.empty()) return {};
  return "No inference.yml says how to normalise pictures, so pixels go from 0 to 1; most networks "
         "need --mean and --std";
}

std::string ListPorts(std::span<const Port> ports) {
  std::vector<std::string> texts;
  for (const Port& port : ports)
    texts.push_back(fmt::format("{} ({})", port.name, analysis::TypeOf(port)));
  return ports.empty() ? "the model has no inputs" : "the model takes " + Join(texts);
}

bool IsPictureFile(const std::string& path) {
  // Even opening a named pipe would use up its writer.
  if (!parser::FileTree().IsFile(path)) return HasPictureEnding(path);
  try {
    const parser::Bytes start = parser::LoadFileStart(path);
    const std::string_view text = parser::AsText(start.view);
    if (IsPicture(text)) return true;
    if (IsNpz(text) || text.starts_with("\x93NUMPY")) return false;
  } catch (const Error&) {
    return HasPictureEnding(path);  // Reading it will tell what is wrong.
  }
  return HasPictureEnding(path);
}

std::vector<std::string> ListPictures(const std::string& folder) {
  return ListFiles(folder, false);
}
std::vector<std::string> ListSamples(const std::string& folder) { return ListFiles(folder, true); }

}  // namespace oarlock::cli
