#include "model_parser/locate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "model_parser/base/checks.h"
#include "model_parser/platform/file.h"
#include "model_parser/recognise.h"

namespace oarlock::parser {
namespace {

namespace fs = std::filesystem;

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool IsFolder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

std::string Lower(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string Ending(const fs::path& path) { return Lower(path.extension().string()); }

// In order of name; none if the folder cannot be read. Hidden files, such as the ._model.pdmodel
// that macOS adds, are left out.
std::vector<fs::path> List(const fs::path& folder) {
  std::vector<std::string> names = platform::ListFolder(folder.empty() ? "." : folder);
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  std::ranges::sort(names);
  std::vector<fs::path> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back(folder / name);
  return entries;
}

std::vector<fs::path> FilesIn(const fs::path& folder) {
  std::vector<fs::path> files = List(folder);
  std::erase_if(files, [](const fs::path& path) { return !IsFile(path); });
  return files;
}

// The first of `names` among `files`, whatever the case of the ending; or an empty path.
fs::path FindNamed(std::span<const fs::path> files, std::initializer_list<fs::path> names) {
  for (const fs::path& name : names) {
    for (const fs::path& file : files) {
      if (file.stem() == name.stem() && Ending(file) == Ending(name)) return file;
    }
  }
  return {};
}

fs::path FindByPrefix(std::span<const fs::path> files, const std::string& prefix) {
  return FindNamed(files, {prefix + ".pdmodel", prefix + ".json", prefix + ".nb"});
}

// A file that cannot be read counts as empty here. If it is the model, opening it will say why.
Bytes Peek(const fs::path& path, bool whole = false) {
  try {
    return whole ? LoadFile(path, true, std::numeric_limits<int32_t>::max()) : LoadFileStart(path);
  } catch (const Error&) {
    return {};
  }
}

// By content; or, so that a damaged model is reported and not passed over, by name.
bool IsProgram(const fs::path& file, bool trust_nb_ending) {
  const Bytes bytes = Peek(file);
  const std::optional<ModelFormat> format = RecogniseProgram(bytes.view);
  if (format == ModelFormat::kPir) {
    const auto has_mark = [](const Bytes& text) {
      return AsText(text.view).find("\"base_code\"") != std::string_view::npos;
    };
    return has_mark(bytes) || has_mark(Peek(file, /*whole=*/true));
  }
  // A bare naive program has too weak a signature to pick it out of a folder.
  if (format && format != ModelFormat::kNb0Dir) return true;
  const std::string name = Lower(file.filename());
  if (name == "__model__.nb" || name == "__model__" || Ending(file) == ".pdmodel") return true;
  if (Ending(file) == ".json") return IsFile(fs::path(file).replace_extension(".pdiparams"));
  return trust_nb_ending && Ending(file) == ".nb" && !LooksLikeWeights(bytes.view);
}

std::vector<fs::path> ProgramsAmong(std::span<const fs::path> files) {
  const bool weights_end_in_nb = !FindNamed(files, {"__model__.nb"}).empty();
  std::vector<fs::path> programs;
  for (const fs::path& file : files) {
    if (!IsProgram(file, !weights_end_in_nb)) continue;
    // Some models are published in both of PaddlePaddle's formats, with one weights file.
    const bool has_twin =
        Ending(file) == ".json" && !FindNamed(files, {file.stem() += ".pdmodel"}).empty();
    if (!has_twin) programs.push_back(file);
  }
  return programs;
}

std::string JoinNames(std::span<const fs::path> paths) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const fs::path& path : paths.first(std::min(paths.size(), kMostNamed))) {
    names.push_back(path.filename());
  }
  if (paths.size() > kMostNamed) names.emplace_back("...");
  return fmt::format("{}", fmt::join(names, ", "));
}

[[noreturn]] void FailOnFolderWithoutModel(const fs::path& folder) {
  const std::vector<fs::path> entries = List(folder);
  if (entries.empty()) Fail(ErrorCode::kIo, "the folder is empty, or cannot be read");
  std::vector<std::string> findings;
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename();
    const Bytes bytes = Peek(entry);
    if (IsFolder(entry)) {
      if (!ProgramsAmong(FilesIn(entry)).empty()) findings.push_back(name + "/ holds one");
    } else if (LooksLikeWeights(bytes.view)) {
      findings.push_back(name + " holds weights, but no program");
    } else if (const auto foreign = DescribeForeign(bytes.view)) {
      findings.push_back(fmt::format("{} is {}", name, *foreign));
    }
    if (findings.size() == 4) break;
  }
  if (findings.empty()) findings.push_back("it holds " + JoinNames(entries));
  Fail(ErrorCode::kIo, "there is no model in the folder; {}", fmt::join(findings, "; "));
}

fs::path ProgramInFolder(const fs::path& folder) {
  const std::vector<fs::path> programs = ProgramsAmong(FilesIn(folder));
  if (programs.empty()) FailOnFolderWithoutModel(folder);
  if (programs.size() > 1) {
    Fail(ErrorCode::kInvalidInput, "the folder holds several models, so name one of them: {}",
         JoinNames(programs));
  }
  return programs[0];
}

ModelPaths ProgramOfWeights(const fs::path& weights) {
  const std::vector<fs::path> files = FilesIn(weights.parent_path());
  std::vector<fs::path> programs = ProgramsAmong(files);
  const std::string stem = weights.stem();
  if (const fs::path twin = FindNamed(programs, {stem + ".pdmodel", stem + ".json"});
      !twin.empty()) {
    return {twin, weights};
  }
  std::erase_if(programs, [&](const fs::path& program) {
    const bool self_contained = Ending(program) == ".nb" && program.stem() != "__model__";
    return self_contained || !FindNamed(files, {program.stem() += ".pdiparams"}).empty();
  });
  if (programs.size() != 1) {
    Fail(ErrorCode::kIo,
         "the file holds weights, but their program ({0}.pdmodel or {0}.json) is "
         "not beside it",
         stem);
  }
  // It may be one of a file for each weight.
  return {programs[0], Ending(weights) == ".pdiparams" ? weights : fs::path()};
}

bool LeavesFolder(std::string_view name) {
  return name.find('\0') != std::string_view::npos ||
         ("/" + std::string(name) + "/").find("/../") != std::string::npos;
}

// A weights file under one of its usual names, or the only .pdiparams that no other program claims.
fs::path FindCombined(const fs::path& folder, const std::string& stem, ModelFormat format) {
  std::vector<fs::path> files = FilesIn(folder);
  if (format == ModelFormat::kNb0Dir) return FindNamed(files, {"param.nb"});
  fs::path usual =
      FindNamed(files, {stem + ".pdiparams", stem + ".params", "__params__", "params", "weights"});
  if (!usual.empty()) return usual;
  std::vector<fs::path> unclaimed;
  for (const fs::path& file : files) {
    if (Ending(file) == ".pdiparams" && FindByPrefix(files, file.stem()).empty()) {
      unclaimed.push_back(file);
    }
  }
  return unclaimed.size() == 1 ? unclaimed[0] : fs::path();
}

}  // namespace

ModelPaths LocateProgram(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "the model's path is empty or holds a NUL");
  }
  const fs::path given = path;
  if (IsFolder(given)) return {ProgramInFolder(given)};
  std::error_code error;
  if (!fs::exists(given, error) && !error) {
    const fs::path program = FindByPrefix(FilesIn(given.parent_path()), given.filename());
    if (program.empty()) Fail(ErrorCode::kIo, "no such file or folder");
    return {program};
  }
  const Bytes bytes = Peek(given);
  const bool is_weights =
      Ending(given) == ".pdiparams" ? !RecogniseProgram(bytes.view) : LooksLikeWeights(bytes.view);
  return is_weights ? ProgramOfWeights(given) : ModelPaths{path};
}

std::string UsualWeightsPath(const std::string& program, ModelFormat format) {
  fs::path path = program;
  return format == ModelFormat::kNb0Dir ? path.replace_filename("param.nb")
                                        : path.replace_extension(".pdiparams");
}

WeightPaths LocateWeights(const ModelPaths& paths, ModelFormat format,
                          std::span<const VarDesc> vars) {
  if (!paths.weights.empty() && !IsFolder(paths.weights)) return {.combined = paths.weights};
  if (vars.empty()) return {};
  const fs::path program = paths.program;
  const fs::path folder = paths.weights.empty() ? program.parent_path() : fs::path(paths.weights);
  const bool is_nb = format == ModelFormat::kNb0Dir;
  const fs::path usual = folder / fs::path(UsualWeightsPath(paths.program, format)).filename();
  if (IsFile(usual)) return {.combined = usual};

  // Joined as text, as Paddle does, so that a name that starts with a slash stays in the folder.
  const std::string prefix = folder.empty() ? "./" : (folder / "").string();
  std::vector<std::string> separate;
  for (const VarDesc var : vars) {
    std::string file = fmt::format("{}{}{}", prefix, var.name(), is_nb ? ".nb" : "");
    if (LeavesFolder(var.name()) || !IsFile(file)) break;
    separate.push_back(std::move(file));
  }
  if (separate.size() == vars.size()) return {.separate = std::move(separate)};

  if (const fs::path combined = FindCombined(folder, program.stem(), format); !combined.empty()) {
    return {.combined = combined};
  }
  for (const VarDesc var : vars) {
    if (LeavesFolder(var.name())) {
      Invalid("the name of weight '{}' leads out of the model's folder", var.name());
    }
  }
  return {.missing = fmt::format("there is neither {} nor a file for the weight '{}'",
                                 usual.string(), vars[separate.size()].name())};
}

}  // namespace oarlock::parser
