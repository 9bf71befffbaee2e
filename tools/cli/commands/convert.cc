#include "lite/convert/convert.h"

#include <filesystem>

#include "model_parser/platform/atomic_file.h"
#include "model_parser/source_paths.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"

namespace oarlock::cli {
namespace {

convert::Target ParseTarget(const std::string& format, const std::string& processor) {
  if (format == "pb") {
    if (!processor.empty()) Fail(ErrorCode::kInvalidInput, "--target goes with --to nb only");
    return convert::Target::kPaddle;
  }
  if (format != "nb") Fail(ErrorCode::kInvalidInput, "--to is nb or pb, not \"{}\"", format);
  if (processor == "x86") return convert::Target::kLiteX86;
  if (processor.empty() || processor == "arm") return convert::Target::kLiteArm;
  Fail(ErrorCode::kInvalidInput, "--target is arm or x86, not \"{}\"", processor);
}

std::vector<Shape> ParseOpenShapes(const std::string& text) {
  std::vector<Shape> shapes;
  for (const std::string& dims : Split(text, ':')) {
    Shape& shape = shapes.emplace_back();
    for (const std::string& dim : ParseList(dims)) shape.push_back(ParseInt(dim, -1));
  }
  return shapes;
}

// Of the program, and then of the weights if they have a file.
std::vector<std::string> OutputPaths(std::string output, convert::Target target) {
  if (std::filesystem::path(output).filename().empty()) {
    Fail(ErrorCode::kInvalidInput, "--output names a file, not the folder \"{}\"", output);
  }
  if (target != convert::Target::kPaddle) return {output};
  if (output.ends_with(".pdmodel")) output.resize(output.rfind('.'));
  return {output + ".pdmodel", output + ".pdiparams"};
}

// Also through links, and for files that do not exist yet.
bool IsSameFile(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code error;
  if (std::filesystem::equivalent(a, b, error)) return true;
  const auto folder = [](std::filesystem::path file) { return file.replace_filename("."); };
  return a.filename() == b.filename() && std::filesystem::equivalent(folder(a), folder(b), error);
}

void RequireApart(const ModelFile& model, const std::string& output) {
  for (const std::string& source : SourcePaths(model)) {
    if (!IsSameFile(source, output)) continue;
    Fail(ErrorCode::kIo,
         "writing {} would damage the model that is being converted; give another --output",
         output);
  }
}

}  // namespace

ExitStatus ConvertCommand(const Invocation& call) {
  ModelFlags model;
  convert::Options options;
  std::string format;
  std::string processor;
  std::string output;
  bool force = false;
  std::vector<Flag> flags = {
      {.name = "--to",
       .value_name = "nb|pb",
       .help = "The format: Paddle-Lite's, or PaddlePaddle 2.6's",
       .set = Into(format),
       .required = true},
      {.name = "--output",
       .value_name = "PATH",
       .help = "The .nb file, or the prefix of PATH.pdmodel and PATH.pdiparams",
       .set = Into(output),
       .required = true},
      {"--target", "arm|x86", "The processor that a .nb file is for [arm]", Into(processor)},
      {"--input_shape", "SHAPES", "Shapes to declare, such as -1,3,-1,-1, with : between inputs",
       [&](const std::string& text) { options.input_shapes = ParseOpenShapes(text); }},
      {"--force", "", "Replace existing files", Into(force)}};
  model.AddTo(flags);
  if (!call.Parse(std::move(flags))) return kDone;

  options.target = ParseTarget(format, processor);
  const std::vector<std::string> paths = OutputPaths(output, options.target);
  const Model source = model.Load();
  for (const std::string& path : paths) RequireApart(source, path);
  for (const std::string& path : paths) {
    if (!force && std::filesystem::is_regular_file(path)) {
      Fail(ErrorCode::kIo, "{} already exists; --force replaces it", path);
    }
  }
  const convert::Files converted = convert::Convert(source, options);
  std::vector<OutputFile> files = {{paths[0], converted.program}};
  // The weights go first, so that a new program never stands without them.
  if (paths.size() > 1) files.insert(files.begin(), {paths[1], converted.weights});
  WriteFilesAtomically(files, force);
  for (const OutputFile& file : files)
    call.console.Print("{} ({} bytes)", file.path, file.bytes.size());
  return kDone;
}

}  // namespace oarlock::cli
