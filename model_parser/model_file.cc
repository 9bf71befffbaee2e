#include "oarlock/model_file.h"

#include <algorithm>
#include <array>

#include "model_parser/base/checks.h"
#include "model_parser/base/lazy_file.h"
#include "model_parser/base/reserved.h"
#include "model_parser/content_digest.h"
#include "model_parser/locate.h"
#include "model_parser/model_parts.h"
#include "model_parser/param_parts.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/path.h"
#include "model_parser/program_index.h"
#include "model_parser/program_store.h"
#include "model_parser/readers.h"
#include "model_parser/recognise.h"
#include "model_parser/source_paths.h"

namespace oarlock {

struct ModelFile::Contents {
  static ModelFile Wrap(std::shared_ptr<const Contents> contents) {
    return ModelFile(std::move(contents));
  }

  ModelFormat format = ModelFormat::kPb;
  std::string producer;
  std::string path;
  std::vector<std::string> source_paths;
  parser::FileTree tree;  // Of an archive, only its settings stay.
  Limits limits;
  std::vector<parser::Bytes> files;  // Those that the program and the weights point into.
  std::unique_ptr<parser::ProgramIndex> index;
  std::vector<ParamDesc> params;
  std::string missing_weights;  // Why there are none; empty if all is well.
};

const ModelFile::Contents& ContentsOf(const ModelFile& model) { return *model.contents_; }

namespace parser {
namespace {

using Contents = ModelFile::Contents;

bool HoldsItsWeights(ModelFormat format) {
  return format == ModelFormat::kNb0 || format == ModelFormat::kNb1 || format == ModelFormat::kNb2;
}

ModelFormat RequireFormat(ByteSpan bytes) {
  if (const auto format = RecogniseProgram(bytes)) return *format;
  if (LooksLikeWeights(bytes)) Invalid("the file holds weights, not a program");
  if (const auto foreign = DescribeForeign(bytes)) Invalid("the file is {}", *foreign);
  if (bytes.size() < 32) Invalid("the file is truncated, or is not a model: it is too short");
  Invalid("the file is not a PaddlePaddle or Paddle-Lite model, or its start is damaged");
}

// PaddlePaddle stores 2.6.1 as 2006001, and stored 0 before 1.6.
std::string PaddleVersion(int64_t number) {
  if (number < 1'000'000) return {};
  return fmt::format("{}.{}.{}", number / 1'000'000, number / 1000 % 1000, number % 1000);
}

Bytes ReadNb(const Bytes& file, Contents& model) {
  ByteReader reader(file, "the file");
  reader.Read<uint16_t>();
  const std::string_view producer = AsText(reader.Take(kNbProducerSize));
  model.producer = producer.substr(0, producer.find('\0'));
  const ByteSpan topology = reader.Take(reader.Read<uint64_t>());
  const Bytes weights = reader.Skip(reader.left());
  model.files.push_back(file);
  if (model.format == ModelFormat::kNb0) {
    model.params = ReadNaiveWeights(weights, model.limits);
    return ReadNaiveProgram(topology, model.limits);
  }
  model.params = model.format == ModelFormat::kNb1 ? ReadFlatWeights(weights, model.limits)
                                                   : ReadFramedWeights(weights, model.limits);
  return ReadFlatProgram(topology);
}

Bytes ReadEncoding(const Bytes& file, Contents& model) {
  switch (model.format) {
    case ModelFormat::kNb0Dir:
      return ReadNaiveProgram(file.Fetch(file.view), model.limits);
    case ModelFormat::kPb:
      return ReadProtoProgram(file, model.limits);
    case ModelFormat::kPir:
      return ReadPirProgram(file.Fetch(file.view), model.limits);
    default:
      return ReadNb(file, model);
  }
}

Bytes FindOrReadEncoding(const Bytes& file, const ProgramStore* store, Contents& model) {
  const bool is_storable = store != nullptr && !HoldsItsWeights(model.format);
  const std::optional<Digest> stamp = is_storable ? StampDigest(file) : std::nullopt;
  if (!stamp) return ReadEncoding(file, model);
  const Digest limits = DigestOf(std::as_bytes(std::span(&model.limits, 1)));
  const std::string key = stamp->ToHex() + limits.ToHex();
  if (std::optional<Bytes> known = store->Find(key)) return std::move(*known);
  Bytes program = ReadEncoding(file, model);
  store->Store(key, program.view);
  return program;
}

void ReadProgram(const Bytes& file, Contents& model, const ProgramStore* store = nullptr) {
  model.format = RequireFormat(file.view);
  model.index = std::make_unique<ProgramIndex>(FindOrReadEncoding(file, store, model), model.format,
                                               model.limits);
  if (model.format == ModelFormat::kPb) {
    model.producer = PaddleVersion(model.index->program().version());
  }
}

// Reads a file that holds the weights of `vars`.
void ReadWeights(const Bytes& file, std::span<const VarDesc> vars, bool combined, Contents& model) {
  if (vars.empty() && file.view.empty()) return;
  const bool is_naive = model.format == ModelFormat::kNb0Dir;
  if (!LooksLikeWeights(file.view)) {
    if (const auto foreign = DescribeForeign(file.view))
      Invalid("the weights file is {}", *foreign);
    if (combined && RecogniseProgram(file.view)) Invalid("the file holds a program, not weights");
  }
  model.files.push_back(file);
  if (!is_naive) {
    for (ParamDesc& param : ReadProtoWeights(file, vars, model.index->program(), model.limits)) {
      model.params.push_back(std::move(param));
    }
  } else if (combined) {
    model.params = ReadNaiveWeights(file, model.limits);
  } else {
    model.params.push_back(ReadNaiveWeight(file, model.limits));
  }
}

void OpenWeights(const ModelPaths& paths, bool copy, Contents& model) {
  const std::vector<VarDesc> vars = model.index->WeightVars();
  const WeightPaths found =
      About(paths.program, [&] { return LocateWeights(model.tree, paths, model.format, vars); });
  const auto read = [&](const std::string& path, std::span<const VarDesc> held, bool combined) {
    model.source_paths.push_back(path);
    About(path, [&] {
      ReadWeights(model.tree.Load(path, copy, model.limits.max_file_bytes), held, combined, model);
    });
  };
  if (!found.combined.empty()) read(found.combined, vars, true);
  for (size_t i = 0; i < found.separate.size(); ++i) read(found.separate[i], {&vars[i], 1}, false);
  model.missing_weights = found.missing;
  model.source_paths.push_back(UsualWeightsPath(paths.program, model.format));
}

const ParamDesc* FindParam(const Contents& model, std::string_view name) {
  const auto found = std::ranges::lower_bound(model.params, name, {}, &ParamDesc::name);
  return found != model.params.end() && found->name() == name ? &*found : nullptr;
}

void SortAndCheckWeights(Contents& model) {
  if (!model.missing_weights.empty()) return;
  std::ranges::sort(model.params, {}, &ParamDesc::name);
  const auto repeated = std::ranges::adjacent_find(model.params, {}, &ParamDesc::name);
  if (repeated != model.params.end()) Invalid("weight '{}' is stored twice", repeated->name());
  for (const VarDesc var : model.index->WeightVars()) {
    // The oldest converters declare these two as tensors.
    if (var.name() == "feed" || var.name() == "fetch" || FindParam(model, var.name())) continue;
    Invalid("the weights do not match the program: '{}' is missing", var.name());
  }
}

void RefuseSeparateWeights() {
  Fail(ErrorCode::kInvalidInput, "a .nb file holds its own weights, so no others can be given");
}

}  // namespace

ModelFile OpenModel(const std::string& path, const LoadOptions& options,
                    const ProgramStore* store) {
  RequireNothingReserved(options.reserved, "LoadOptions");
  RequireNothingReserved(options.limits.reserved, "Limits");
  const platform::ForkGuard guard;
  const auto model = std::make_shared<Contents>();
  model->tree = About(path, [&] { return TreeAround(path, options.limits); });
  ModelPaths paths = About(path, [&] { return LocateProgram(model->tree, path); });
  if (!options.weights_path.empty()) paths.weights = options.weights_path;
  model->path = paths.program;
  model->source_paths = {paths.program};
  if (!model->tree.archive().empty()) model->source_paths.push_back(model->tree.archive());
  model->limits = options.limits;
  About(paths.program, [&] {
    ReadProgram(model->tree.Load(paths.program, options.copy, options.limits.max_file_bytes),
                *model, store);
  });
  if (!HoldsItsWeights(model->format)) {
    OpenWeights(paths, options.copy, *model);
  } else if (!options.weights_path.empty()) {
    About(paths.program, RefuseSeparateWeights);
  }
  About(paths.program, [&] { SortAndCheckWeights(*model); });
  model->tree.KeepOnlySettings();
  return Contents::Wrap(model);
}

}  // namespace parser

std::string_view NameOf(ModelFormat format) {
  constexpr std::array<std::string_view, 6> kNames = {"nb0-dir", "nb0", "nb1", "nb2", "pb", "pir"};
  const auto index = static_cast<size_t>(format);
  return index < kNames.size() ? kNames[index] : "unknown";
}

ModelFile::ModelFile(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

ModelFile ModelFile::Open(const std::string& path, const LoadOptions& options) {
  return parser::OpenModel(path, options, nullptr);
}

ModelFile ModelFile::FromBytes(std::span<const std::byte> program,
                               std::span<const std::byte> weights, Ownership ownership,
                               const Limits& limits) {
  RequireNothingReserved(limits.reserved, "Limits");
  const platform::ForkGuard guard;
  parser::CheckLimit(std::max(program.size(), weights.size()), limits.max_file_bytes,
                     "the file's size", "max_file_bytes");
  const auto hold = [&](parser::ByteSpan bytes, bool kept) {
    return kept && ownership == Ownership::kCopy ? parser::CopyBytes(bytes) : parser::Bytes{bytes};
  };
  const auto model = std::make_shared<Contents>();
  model->limits = limits;
  const bool is_nb = parser::HoldsItsWeights(parser::RequireFormat(program));
  if (is_nb && !weights.empty()) parser::RefuseSeparateWeights();
  parser::ReadProgram(hold(program, is_nb), *model);
  const std::vector<VarDesc> vars = model->index->WeightVars();
  if (!weights.empty()) {
    parser::ReadWeights(hold(weights, true), vars, true, *model);
  } else if (!is_nb && !vars.empty()) {
    model->missing_weights = "none were given with the program";
  }
  parser::SortAndCheckWeights(*model);
  return ModelFile(model);
}

ModelFormat ModelFile::format() const { return contents_->format; }
std::string_view ModelFile::producer() const { return contents_->producer; }
std::string_view ModelFile::path() const { return contents_->path; }
const Limits& ModelFile::limits() const { return contents_->limits; }
ProgramDesc ModelFile::program() const { return contents_->index->program(); }
std::span<const Port> ModelFile::inputs() const { return contents_->index->inputs(); }
std::span<const Port> ModelFile::outputs() const { return contents_->index->outputs(); }
bool ModelFile::has_weights() const { return contents_->missing_weights.empty(); }
std::span<const ParamDesc> ModelFile::params() const { return contents_->params; }

void ModelFile::RequireWeights() const {
  if (has_weights()) return;
  Fail(ErrorCode::kIo, "the model's weights are missing: {}", contents_->missing_weights);
}

std::span<const std::string> SourcePaths(const ModelFile& model) {
  return ContentsOf(model).source_paths;
}

std::optional<std::string> ReadSettingsBeside(const ModelFile& model, std::string_view name,
                                              int64_t max_bytes) {
  const ModelFile::Contents& contents = ContentsOf(model);
  const auto path = platform::Path(contents.path).replace_filename(name);
  if (contents.path.empty() || contents.tree.IsAbsent(path)) return std::nullopt;
  return parser::About(path.string(), [&] {
    return std::string(parser::AsText(contents.tree.Load(path, /*copy=*/true, max_bytes).view));
  });
}

const ParamDesc* ModelFile::FindParam(std::string_view name) const {
  return parser::FindParam(*contents_, name);
}

std::span<const std::byte> ParamDesc::bytes() const {
  if (lazy_file_ != nullptr) parser::About(lazy_file_->path(), [&] { lazy_file_->Fetch(bytes_); });
  return bytes_;
}

void ParamDesc::CopyTo(void* destination) const { CopyPart(*this, 0, byte_size(), destination); }

void CopyPart(const ParamDesc& param, size_t offset, size_t size, void* destination) {
  const std::span<const std::byte> part = param.bytes_.subspan(offset, size);
  auto* target = static_cast<std::byte*>(destination);
  if (param.lazy_file_ == nullptr) {
    std::ranges::copy(part, target);
  } else {
    parser::About(param.lazy_file_->path(), [&] { param.lazy_file_->Copy(part, target); });
  }
}

parser::ModelParts parser::PartsOf(const ModelFile& model) {
  const Contents& contents = ContentsOf(model);
  return {contents.format, contents.producer, contents.missing_weights, contents.index->bytes(),
          contents.params};
}

parser::ByteSpan parser::ProgramBytesOf(const ModelFile& model) {
  return ContentsOf(model).index->bytes();
}

std::span<const parser::Bytes> parser::FilesOf(const ModelFile& model) {
  return ContentsOf(model).files;
}

ModelFile parser::FromParts(ModelParts parts, const Bytes& memory, const Limits& limits) {
  const auto model = std::make_shared<Contents>();
  model->format = parts.format;
  model->producer = std::move(parts.producer);
  model->limits = limits;
  model->files = {memory};
  model->index =
      std::make_unique<ProgramIndex>(ReadFlatProgram(parts.program), parts.format, limits);
  model->params = std::move(parts.params);
  model->missing_weights = std::move(parts.missing_weights);
  SortAndCheckWeights(*model);
  return Contents::Wrap(model);
}

}  // namespace oarlock
