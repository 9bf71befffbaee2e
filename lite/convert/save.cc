#include "lite/convert/save.h"

#include <filesystem>

#include "model_parser/base/fail.h"
#include "model_parser/platform/path.h"
#include "model_parser/source_paths.h"

namespace oarlock::convert {
namespace {

// Also through links, and for files that do not exist yet.
bool IsSameFile(const platform::Path& a, const platform::Path& b) {
  std::error_code error;
  if (std::filesystem::equivalent(a, b, error)) return true;
  const auto folder = [](platform::Path file) { return file.replace_filename("."); };
  return a.filename() == b.filename() && std::filesystem::equivalent(folder(a), folder(b), error);
}

}  // namespace

std::vector<std::string> OutputPaths(std::string output, Target target) {
  if (output.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "the output's path holds a NUL");
  }
  if (platform::Path(output).filename().empty()) {
    Fail(ErrorCode::kInvalidInput, "the output must name a file, not the folder \"{}\"", output);
  }
  if (target != Target::kPaddle) return {output};
  if (output.ends_with(".pdmodel")) output.resize(output.rfind('.'));
  return {output + ".pdmodel", output + ".pdiparams"};
}

void RequireWritable(const ModelFile& source, std::span<const std::string> paths, bool replace,
                     std::string_view option) {
  for (const std::string& path : paths) {
    for (const std::string& source_path : SourcePaths(source)) {
      if (!IsSameFile(source_path, path)) continue;
      Fail(ErrorCode::kIo,
           "writing {} would damage the model that is being converted; give another output", path);
    }
  }
  for (const std::string& path : paths) {
    std::error_code error;
    if (replace || !std::filesystem::is_regular_file(platform::Path(path), error)) continue;
    Fail(ErrorCode::kIo, "{} already exists; {} replaces it", path, option);
  }
}

std::vector<OutputFile> Save(const Files& converted, std::span<const std::string> paths,
                             bool replace) {
  std::vector<OutputFile> files = {{paths[0], converted.program}};
  // The weights go first, so that a new program never stands without them.
  if (paths.size() > 1) files.insert(files.begin(), {paths[1], converted.weights});
  WriteFilesAtomically(files, replace);
  return files;
}

}  // namespace oarlock::convert
