#include "lite/convert/convert.h"

#include "lite/convert/save.h"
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
  const std::vector<std::string> paths = convert::OutputPaths(output, options.target);
  const Model source = model.Load();
  convert::RequireWritable(source, paths, force, "--force");
  const convert::Files converted = convert::Convert(source, options);
  for (const OutputFile& file : convert::Save(converted, paths, force))
    call.console.Print("{} ({} bytes)", file.path, file.bytes.size());
  return kDone;
}

}  // namespace oarlock::cli
