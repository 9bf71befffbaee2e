#include "tools/cli/io/fitting_size.h"

#include <algorithm>
#include <array>

#include "lite/analysis/costs.h"
#include "lite/api/arrays.h"
#include "lite/api/session_access.h"
#include "tools/cli/recipe/prepare.h"
#include "tools/cli/recipe/steps.h"

namespace oarlock::cli {
namespace {

// A network halves its input several times, so it wants multiples of a power of two; or else it was
// made for one size. The nearest come first.
std::vector<Size> Candidates(Size given, Size declared) {
  const auto around = [](int64_t side, int64_t multiple) {
    return std::array{std::max(side / multiple, int64_t{1}) * multiple,
                      std::max((side + multiple - 1) / multiple, int64_t{1}) * multiple};
  };
  std::vector<Size> sizes;
  for (int64_t multiple = 2; multiple <= 256; multiple *= 2) {
    for (const int64_t width : around(given.width, multiple)) {
      for (const int64_t height : around(given.height, multiple)) {
        sizes.push_back({width, height});
        sizes.push_back({declared.width > 0 ? declared.width : width,
                         declared.height > 0 ? declared.height : height});
      }
    }
  }
  // Text recognisers take one height.
  for (const int64_t height : {32, 48}) sizes.push_back({given.width, height});
  for (const int64_t side : {224, 256, 299, 320, 384, 416, 448, 512, 608, 640, 800, 1024}) {
    sizes.push_back({side, side});
  }
  std::ranges::sort(sizes, {}, [&](Size size) {
    return std::tuple(std::abs(size.width - given.width) + std::abs(size.height - given.height),
                      -size.width, -size.height);
  });
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

// Infers shapes, and computes nothing.
bool Fits(const ir::Graph& graph, std::span<const analysis::Array> inputs, const Limits& limits) {
  try {
    const analysis::Costs costs(graph, inputs, limits, /*may_run=*/false);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::optional<Shape> FindFittingShape(const Session& session,
                                      std::span<const analysis::Array> given) {
  const std::vector<Port> ports = InputsOf(session);
  const auto port = std::ranges::find_if(ports, CanTakePicture);
  const auto index = static_cast<size_t>(port - ports.begin());
  if (port == ports.end() || given[index].shape.rank() != 4) return std::nullopt;
  const Shape declared = DeclaredShape(*port);
  const size_t height_axis = HasChannelsLast(declared) ? 1 : 2;
  const ir::Graph& graph = SessionAccess::PlanOf(session).graph;
  const Limits& limits = session.model().limits();
  std::vector<analysis::Array> inputs(given.begin(), given.end());
  // Further inputs of the graph are a state, whose shape may depend on the size too.
  if (graph.inputs.size() != inputs.size() || Fits(graph, inputs, limits)) return std::nullopt;
  Shape shape = given[index].shape;
  for (const Size size :
       Candidates({shape[height_axis + 1], shape[height_axis]}, PictureSizeIn(declared))) {
    shape[height_axis] = size.height;
    shape[height_axis + 1] = size.width;
    // A declared size can be anything.
    const double bytes = static_cast<double>(SizeOf(given[index].dtype)) * Longer(size) *
                         Shorter(size) * static_cast<double>(shape[0]) *
                         static_cast<double>(shape[height_axis == 1 ? 3 : 1]);
    if (bytes > static_cast<double>(limits.max_tensor_bytes)) continue;
    inputs[index] = analysis::Array(given[index].dtype, shape);
    if (Fits(graph, inputs, limits)) return shape;
  }
  return std::nullopt;
}

}  // namespace

void FailWithFittingSize(const Error& error, const Session& session,
                         std::span<const analysis::Array> inputs, bool is_picture) {
  const bool may_be_size =
      error.code() == ErrorCode::kInvalidInput || error.code() == ErrorCode::kInvalidModel;
  const std::optional<Shape> shape = may_be_size ? FindFittingShape(session, inputs) : std::nullopt;
  if (!shape) Fail(error.code(), "{}", error.what());
  if (!is_picture) {
    Fail(error.code(), "{}; the nearest shape that the network takes is {}", error.what(), *shape);
  }
  Fail(error.code(),
       "the picture's size does not fit the network; the nearest that does is {0}, so add --size "
       "{0} ({1})",
       PictureSizeIn(*shape), error.what());
}

}  // namespace oarlock::cli
