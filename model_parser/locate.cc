#include "model_parser/locate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "model_parser/base/checks.h"
#include "model_parser/recognise.h"

namespace oarlock::parser {
namespace {

using platform::Path;

std::string Ending(const Path& path) { return Lower(path.extension().string()); }

std::vector<Path> FilesIn(const FileTree& tree, const Path& folder) {
  std::vector<Path> files = tree.List(folder);
  std::erase_if(files, [&](const Path& path) { return !tree.IsFile(path); });
  return files;
}

// The first of `names` among `files`, whatever the case of the ending; or an empty path.
Path FindNamed(std::span<const Path> files, std::initializer_list<Path> names) {
  for (const Path& name : names) {
    for (const Path& file : files) {
      if (file.stem() == name.stem() && Ending(file) == Ending(name)) return file;
    }
  }
  return {};
}

Path FindByPrefix(std::span<const Path> files, const std::string& prefix) {
  return FindNamed(files, {prefix + ".pdmodel", prefix + ".json", prefix + ".nb"});
}

// A file that cannot be read counts as empty here. If it is the model, opening it will say why.
Bytes Peek(const FileTree& tree, const Path& path, bool whole = false) {
  try {
    return whole ? tree.Load(path, true, std::numeric_limits<int32_t>::max())
                 : tree.LoadStart(path);
  } catch (const Error&) {
    return {};
  }
}

// By content; or, so that a damaged model is reported and not passed over, by name.
bool IsProgram(const FileTree& tree, const Path& file, bool trust_nb_ending) {
  const Bytes bytes = Peek(tree, file);
  const std::optional<ModelFormat> format = RecogniseProgram(bytes.view);
  if (format == ModelFormat::kPir) {
    const auto has_mark = [](const Bytes& text) {
      return AsText(text.view).find("\"base_code\"") != std::string_view::npos;
    };
    return has_mark(bytes) || has_mark(Peek(tree, file, /*whole=*/true));
  }
  // A bare naive program has too weak a signature to pick it out of a folder.
  if (format && format != ModelFormat::kNb0Dir) return true;
  const std::string name = Lower(file.filename());
  if (name == "__model__.nb" || name == "__model__" || Ending(file) == ".pdmodel") return true;
  if (Ending(file) == ".json") return tree.IsFile(Path(file).replace_extension(".pdiparams"));
  return trust_nb_ending && Ending(file) == ".nb" && !LooksLikeWeights(bytes.view);
}

std::vector<Path> ProgramsAmong(const FileTree& tree, std::span<const Path> files) {
  const bool weights_end_in_nb = !FindNamed(files, {"__model__.nb"}).empty();
  std::vector<Path> programs;
  for (const Path& file : files) {
    if (!IsProgram(tree, file, !weights_end_in_nb)) continue;
    // Some models are published in both of PaddlePaddle's formats, with one weights file.
    const bool has_twin =
        Ending(file) == ".json" && !FindNamed(files, {file.stem() += ".pdmodel"}).empty();
    if (!has_twin) programs.push_back(file);
  }
  return programs;
}

// As they are seen from `folder`.
std::string JoinNames(std::span<const Path> paths, const Path& folder) {
  constexpr size_t kMostNamed = 8;
  std::vector<std::string> names;
  for (const Path& path : paths.first(std::min(paths.size(), kMostNamed))) {
    names.push_back(path.lexically_relative(folder));
  }
  if (paths.size() > kMostNamed) names.emplace_back("...");
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string_view KindOf(const FileTree& tree, const Path& folder) {
  return tree.IsInArchive(folder) ? "archive" : "folder";
}

// `searched` is `given` or lies in it.
[[noreturn]] void FailOnFolderWithoutModel(const FileTree& tree, const Path& given,
                                           const Path& searched) {
  const std::vector<Path> entries = tree.List(searched);
  if (entries.empty()) {
    Fail(ErrorCode::kIo, "the {} is empty, or cannot be read", KindOf(tree, given));
  }
  std::vector<std::string> findings;
  for (const Path& entry : entries) {
    const std::string name = entry.lexically_relative(given);
    const Bytes bytes = Peek(tree, entry);
    if (tree.IsFolder(entry)) {
      if (!ProgramsAmong(tree, FilesIn(tree, entry)).empty()) {
        findings.push_back(name + "/ holds one");
      }
    } else if (LooksLikeWeights(bytes.view)) {
      findings.push_back(name + " holds weights, but no program");
    } else if (const auto foreign = DescribeForeign(bytes.view)) {
      findings.push_back(fmt::format("{} is {}", name, *foreign));
    }
    if (findings.size() == 4) break;
  }
  if (findings.empty()) findings.push_back("it holds " + JoinNames(entries, given));
  Fail(ErrorCode::kIo, "there is no model in the {}; {}", KindOf(tree, given),
       fmt::join(findings, "; "));
}

std::vector<Path> SubfoldersOf(const FileTree& tree, const Path& folder) {
  std::vector<Path> subfolders = tree.List(folder);
  std::erase_if(subfolders, [&](const Path& entry) { return !tree.IsFolder(entry); });
  return subfolders;
}

void AddProgramsBelow(const FileTree& tree, const Path& folder, int levels,
                      std::vector<Path>& programs) {
  for (const Path& subfolder : SubfoldersOf(tree, folder)) {
    std::ranges::move(ProgramsAmong(tree, FilesIn(tree, subfolder)), std::back_inserter(programs));
    if (levels > 1) AddProgramsBelow(tree, subfolder, levels - 1, programs);
  }
}

// Unpacking leaves a model in a subfolder, and often wraps more folders around that. An archive is
// searched throughout, but a folder might be the whole disk.
Path ProgramInFolder(const FileTree& tree, const Path& given) {
  constexpr int kDeepest = 8;
  const auto is_weights = [&](const Path& file) { return LooksLikeWeights(Peek(tree, file).view); };
  Path folder = given;
  std::vector<Path> programs = ProgramsAmong(tree, FilesIn(tree, folder));
  for (int depth = 0; programs.empty(); ++depth) {
    // Weights without a program show that a model was meant to be here.
    if (depth == kDeepest || std::ranges::any_of(FilesIn(tree, folder), is_weights)) {
      FailOnFolderWithoutModel(tree, given, folder);
    }
    AddProgramsBelow(tree, folder, tree.IsInArchive(folder) ? kDeepest : 1, programs);
    if (!programs.empty()) break;
    const std::vector<Path> subfolders = SubfoldersOf(tree, folder);
    if (subfolders.size() != 1 || tree.List(subfolders[0]).empty()) {
      FailOnFolderWithoutModel(tree, given, folder);
    }
    folder = subfolders[0];
  }
  if (programs.size() > 1) {
    Fail(ErrorCode::kInvalidInput, "the {} holds several models, so name one, as in {}: {}",
         KindOf(tree, given), programs[0].string(), JoinNames(programs, given));
  }
  return programs[0];
}

ModelPaths ProgramOfWeights(const FileTree& tree, const Path& weights) {
  const std::vector<Path> files = FilesIn(tree, weights.parent_path());
  std::vector<Path> programs = ProgramsAmong(tree, files);
  const std::string stem = weights.stem();
  if (const Path twin = FindNamed(programs, {stem + ".pdmodel", stem + ".json"}); !twin.empty()) {
    return {twin, weights};
  }
  std::erase_if(programs, [&](const Path& program) {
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
  return {programs[0], Ending(weights) == ".pdiparams" ? weights : Path()};
}

bool LeavesFolder(std::string_view name) {
  std::string parts = fmt::format("/{}/", name);
  std::ranges::replace(parts, static_cast<char>(Path::preferred_separator), '/');
  return name.find('\0') != std::string_view::npos || parts.find("/../") != std::string::npos;
}

// A weights file under one of its usual names, or the only .pdiparams that no other program claims.
Path FindCombined(const FileTree& tree, const Path& folder, const std::string& stem,
                  ModelFormat format) {
  std::vector<Path> files = FilesIn(tree, folder);
  if (format == ModelFormat::kNb0Dir) return FindNamed(files, {"param.nb"});
  Path usual =
      FindNamed(files, {stem + ".pdiparams", stem + ".params", "__params__", "params", "weights"});
  if (!usual.empty()) return usual;
  std::vector<Path> unclaimed;
  for (const Path& file : files) {
    if (Ending(file) == ".pdiparams" && FindByPrefix(files, file.stem()).empty()) {
      unclaimed.push_back(file);
    }
  }
  return unclaimed.size() == 1 ? unclaimed[0] : Path();
}

}  // namespace

FileTree TreeAround(const std::string& path, const Limits& limits) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "the model's path is empty or holds a NUL");
  }
  return {path, limits};
}

ModelPaths LocateProgram(const FileTree& tree, const std::string& path) {
  const Path given = path;
  if (tree.IsFolder(given)) return {ProgramInFolder(tree, given)};
  if (tree.IsAbsent(given)) {
    const Path program = FindByPrefix(FilesIn(tree, given.parent_path()), given.filename());
    if (program.empty()) Fail(ErrorCode::kIo, "no such file or folder");
    return {program};
  }
  const Bytes bytes = Peek(tree, given);
  const bool is_weights =
      Ending(given) == ".pdiparams" ? !RecogniseProgram(bytes.view) : LooksLikeWeights(bytes.view);
  return is_weights ? ProgramOfWeights(tree, given) : ModelPaths{path};
}

std::string UsualWeightsPath(const std::string& program, ModelFormat format) {
  Path path = program;
  return format == ModelFormat::kNb0Dir ? path.replace_filename("param.nb")
                                        : path.replace_extension(".pdiparams");
}

WeightPaths LocateWeights(const FileTree& tree, const ModelPaths& paths, ModelFormat format,
                          std::span<const VarDesc> vars) {
  if (!paths.weights.empty() && !tree.IsFolder(paths.weights)) return {.combined = paths.weights};
  if (vars.empty()) return {};
  const Path program = paths.program;
  const Path folder = paths.weights.empty() ? program.parent_path() : Path(paths.weights);
  const bool is_nb = format == ModelFormat::kNb0Dir;
  const Path usual = folder / Path(UsualWeightsPath(paths.program, format)).filename();
  if (tree.IsFile(usual)) return {.combined = usual};

  // Joined as text, as Paddle does, so that a name that starts with a slash stays in the folder.
  const std::string prefix = folder.empty() ? "./" : (folder / "").string();
  std::vector<std::string> separate;
  for (const VarDesc var : vars) {
    std::string file = fmt::format("{}{}{}", prefix, var.name(), is_nb ? ".nb" : "");
    if (LeavesFolder(var.name()) || !tree.IsFile(file)) break;
    separate.push_back(std::move(file));
  }
  if (separate.size() == vars.size()) return {.separate = std::move(separate)};

  if (const Path combined = FindCombined(tree, folder, program.stem(), format); !combined.empty()) {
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
