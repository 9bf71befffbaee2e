// The default boxes that detectors lay over a feature map. They depend on shapes alone.
#include <cmath>

#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

DataType BoxType(DataType input) {
  return input == DataType::kFloat64 ? input : DataType::kFloat32;
}

Floats PositiveList(const OpContext& op, Name name) {
  const Floats values = op.FloatsAttr(name);
  for (const double value : values) Require(value > 0, "{} must be positive, not {}", name, value);
  return values;
}

// Gives `count` boxes for each cell of Input, which `place(column, row, emit)` passes to `emit`,
// and the variances for each box.
template <typename Place>
void LayBoxes(OpContext& op, Name slot, int64_t count, bool flatten, Place place) {
  const Tensor& input = op.Input("Input");
  RequireRank(input, 4, "Input");
  const Floats variances = PositiveList(op, "variances");
  Require(variances.size() == 4, "variances must hold 4 values, not {}", variances.size());
  Require(count > 0, "the attributes describe no box");
  Shape shape{input.shape[2], input.shape[3], count, 4};
  if (flatten) shape = {shape.Product(0, 3), 4};
  const DataType dtype = BoxType(input.dtype);
  Tensor& boxes = op.Output(slot, dtype, shape);
  Tensor& spread = op.Output("Variances", dtype, shape);
  if (!MustFill(op, boxes)) return;
  FillAs<double>(op, boxes, [&](double* to) {
    for (int64_t row = 0; row < input.shape[2]; ++row) {
      for (int64_t column = 0; column < input.shape[3]; ++column) {
        place(static_cast<double>(column), static_cast<double>(row),
              [&](const Box<double>& box) { to = box.Store(to); });
      }
    }
  });
  VisitReal(dtype, [&]<typename T>() {
    for (size_t i = 0; T& value : spread.values<T>()) value = static_cast<T>(variances[i++ % 4]);
  });
}

// How the cells of Input lie on Image.
struct PriorGrid {
  explicit PriorGrid(const OpContext& op)
      : step_x(op.Attr<double>("step_w", 0)),
        step_y(op.Attr<double>("step_h", 0)),
        offset(op.Attr<double>("offset", 0.5)),
        clip(op.Attr<bool>("clip", true)) {
    const Tensor& input = op.Input("Input");
    const Tensor& image = op.Input("Image");
    RequireRank(input, 4, "Input");
    RequireRank(image, 4, "Image");
    width = static_cast<double>(image.shape[3]);
    height = static_cast<double>(image.shape[2]);
    if (step_x == 0 || step_y == 0) {
      step_x = width / static_cast<double>(input.shape[3]);
      step_y = height / static_cast<double>(input.shape[2]);
    }
  }

  // A box in fractions of the image, whose centre is `dx` and `dy` pixels off the cell's.
  Box<double> Prior(double column, double row, double box_width, double box_height, double dx = 0,
                    double dy = 0) const {
    const auto box = Box<double>::Around(((column + offset) * step_x + dx) / width,
                                         ((row + offset) * step_y + dy) / height, box_width / width,
                                         box_height / height);
    return clip ? box.Clipped(1, 1) : box;
  }

  double step_x;
  double step_y;
  double offset;
  bool clip;
  double width;
  double height;
};

// 1, and then each further ratio once, with its inverse if the op flips.
Floats DistinctRatios(OpContext& op) {
  const Floats given = PositiveList(op, "aspect_ratios");
  const bool flip = op.Attr<bool>("flip", true);
  double* first = op.Scratch<double>(2 * std::ssize(given) + 1).data();
  double* last = first;
  *last++ = 1;
  for (const double ratio : given) {
    if (std::any_of(first, last, [&](double seen) { return std::abs(seen - ratio) < 1e-6; }))
      continue;
    *last++ = ratio;
    if (flip) *last++ = 1 / ratio;
  }
  return {first, last};
}

void PriorBox(OpContext& op) {
  const PriorGrid grid(op);
  const Floats min_sizes = PositiveList(op, "min_sizes");
  const Floats max_sizes = PositiveList(op, "max_sizes");
  Require(max_sizes.empty() || max_sizes.size() == min_sizes.size(),
          "{} max_sizes do not match {} min_sizes", max_sizes.size(), min_sizes.size());
  const Floats ratios = DistinctRatios(op);
  const size_t large_after =
      op.Attr<bool>("min_max_aspect_ratios_order", false) ? 0 : ratios.size() - 1;
  const int64_t count = std::ssize(min_sizes) * std::ssize(ratios) + std::ssize(max_sizes);
  LayBoxes(op, "Boxes", count, false, [&](double column, double row, auto emit) {
    for (size_t s = 0; s < min_sizes.size(); ++s) {
      for (size_t r = 0; r < ratios.size(); ++r) {
        const double stretch = std::sqrt(ratios[r]);
        emit(grid.Prior(column, row, min_sizes[s] * stretch, min_sizes[s] / stretch));
        if (r != large_after || max_sizes.empty()) continue;
        const double side = std::sqrt(min_sizes[s] * max_sizes[s]);
        emit(grid.Prior(column, row, side, side));
      }
    }
  });
}

void DensityPriorBox(OpContext& op) {
  const PriorGrid grid(op);
  const Floats sizes = PositiveList(op, "fixed_sizes");
  const Floats ratios = PositiveList(op, "fixed_ratios");
  const Ints densities = op.IntsAttr("densities");
  Require(sizes.size() == densities.size(), "{} fixed_sizes do not match {} densities",
          sizes.size(), densities.size());
  int64_t count = 0;
  for (const int64_t density : densities) {
    count = CheckedAdd(count, CheckedSize(density, 1, "densities") * density);
  }
  // Paddle rounds the cell's side, and the spacing within it, down to whole pixels.
  const double cell = std::trunc((grid.step_x + grid.step_y) / 2);
  const auto place = [&](double column, double row, auto emit) {
    for (size_t s = 0; s < sizes.size(); ++s) {
      const int64_t density = densities[s];
      const double spacing = std::trunc(cell / static_cast<double>(density));
      const auto shift = [&](int64_t i) {
        return (static_cast<double>(i) + 0.5) * spacing - cell / 2;
      };
      for (const double ratio : ratios) {
        for (int64_t i = 0; i < density * density; ++i) {
          const Box<double> box =
              grid.Prior(column, row, sizes[s] * std::sqrt(ratio), sizes[s] / std::sqrt(ratio),
                         shift(i % density), shift(i / density));
          emit({std::max(box.x1, 0.0), std::max(box.y1, 0.0), std::min(box.x2, 1.0),
                std::min(box.y2, 1.0)});
        }
      }
    }
  };
  LayBoxes(op, "Boxes", CheckedMul(count, std::ssize(ratios)),
           op.Attr<bool>("flatten_to_2d", false), place);
}

void AnchorGenerator(OpContext& op) {
  const Floats sizes = PositiveList(op, "anchor_sizes");
  const Floats ratios = PositiveList(op, "aspect_ratios");
  const Floats stride = PositiveList(op, "stride");
  Require(stride.size() == 2, "stride must hold 2 values, not {}", stride.size());
  const auto offset = op.Attr<double>("offset", 0.5);
  const int64_t count = std::ssize(sizes) * std::ssize(ratios);
  LayBoxes(op, "Anchors", count, false, [&](double column, double row, auto emit) {
    for (const double ratio : ratios) {
      const double width = std::round(std::sqrt(stride[0] * stride[1] / ratio));
      const double height = std::round(static_cast<float>(width * ratio));
      for (const double size : sizes) {
        emit(Box<double>::Around(column * stride[0] + offset * (stride[0] - 1),
                                 row * stride[1] + offset * (stride[1] - 1),
                                 size / stride[0] * width - 1, size / stride[1] * height - 1));
      }
    }
  });
}

void BoxGridTypes(TypeContext& op) {
  const Dtype input = op.main().dtype;
  const bool flat = op.node().Is("density_prior_box") && op.Attr<bool>("flatten_to_2d", false);
  op.AllOutputs({input ? Dtype(BoxType(*input)) : input, flat ? 2 : 4});
}

}  // namespace

std::span<const OpDef> AnchorOps() {
  static constexpr OpDef kOps[] = {
      {"anchor_generator", "Input#; anchor_sizes aspect_ratios variances stride offset",
       "Anchors Variances", AnchorGenerator, BoxGridTypes, PerElement},
      {"density_prior_box",
       "Input# Image#; variances clip flatten_to_2d step_w step_h offset fixed_sizes fixed_ratios "
       "densities",
       "Boxes Variances", DensityPriorBox, BoxGridTypes, PerElement},
      {"prior_box",
       "Input# Image#; min_sizes max_sizes aspect_ratios variances flip clip step_w step_h offset "
       "min_max_aspect_ratios_order",
       "Boxes Variances", PriorBox, BoxGridTypes, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
