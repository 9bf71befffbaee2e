// The bytes are a picture or else a YAML file, and a good file stands in for the other.
#include "tools/cli/io/files.h"
#include "tools/cli/pictures/picture.h"
#include "tools/cli/results/findings.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace cli = oarlock::cli;
  static const std::string good_picture = cli::ReadFile("tests/data/recipes/picture.png");
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  const oarlock::Limits limits = {.max_tensor_bytes = 1 << 20};
  try {
    const bool is_picture = cli::IsPicture(file);
    const auto recipe = is_picture ? cli::Recipe() : cli::ParseRecipe(file).value_or(cli::Recipe());
    const auto [input, placement] = Prepare(is_picture ? file : good_picture, recipe, {}, limits);
    // The input serves as a detector's map, a mask or a picture.
    cli::Decode({.arrays = {&input, 1}, .placement = placement, .limits = limits}, recipe.decoding);
  } catch (const oarlock::Error&) {
    return 0;
  }
  return 0;
}
