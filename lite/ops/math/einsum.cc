// Einstein sums, computed as one batched matrix product for each operand after the first.
#include "lite/ops/math/einsum.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The first labels name the axes that "..." stands for, aligned at their end; then come the
// letters.
constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int kLabels = kMaxRank + kLetters.size();
using LabelSet = std::bitset<kLabels>;
using ByLabel = std::array<int64_t, kLabels>;

struct Operand {
  LabelSet labels;
  ByLabel strides;  // 0 along the labels that it lacks or repeats.
  const void* elements;
  Shape axes;  // Their labels.
};

struct Equation {
  std::span<Operand> operands;
  ByLabel dims;
  Shape out;  // Its labels.
};

// The label of each axis, if "..." stands for `dots` of them.
Shape ParseTerm(std::string_view term, int dots) {
  Shape labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (term.substr(i).starts_with("...")) {
      for (int left = dots; left > 0; --left) labels.push_back(kMaxRank - left);
      i += 2;
    } else if (term[i] != ' ') {
      const size_t letter = kLetters.find(term[i]);
      Require(letter != std::string_view::npos, "\"{:.40}\" is not a term of an equation", term);
      labels.push_back(kMaxRank + static_cast<int64_t>(letter));
    }
  }
  return labels;
}

// Fills `operands`, whose shapes `shape_of(index)` gives.
template <typename ShapeOf>
Equation ParseEquation(std::string_view text, std::span<Operand> operands, ShapeOf shape_of) {
  const int64_t count = std::ssize(operands);
  const size_t arrow = text.find("->");
  std::string_view terms = text.substr(0, arrow);
  Require(std::ranges::count(terms, ',') + 1 == count, "the equation does not have {} operands",
          count);
  Equation equation{operands};
  equation.dims.fill(1);
  ByLabel uses{};
  int most_dots = 0;
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const Shape& shape = shape_of(i);
    const int dots = shape.rank() - ParseTerm(term, 0).rank();
    const Shape labels = ParseTerm(term, dots);
    Require(labels.rank() == shape.rank(), "\"{:.40}\" does not fit the shape {}", term, shape);
    most_dots = std::max(most_dots, dots);
    const Shape strides = BroadcastStrides(shape, shape);
    Operand& operand = equation.operands[i] = {.axes = labels};
    for (int axis = 0; axis < shape.rank(); ++axis) {
      int64_t& dim = equation.dims[labels[axis]];
      if (dim == 1) dim = shape[axis];
      Require(shape[axis] == dim || shape[axis] == 1, "one label has the dimensions {} and {}", dim,
              shape[axis]);
      operand.labels.set(labels[axis]);
      operand.strides[labels[axis]] += strides[axis];
      ++uses[labels[axis]];
    }
  }
  const bool implicit = arrow == std::string_view::npos;
  equation.out = ParseTerm(implicit ? "..." : text.substr(arrow + 2), most_dots);
  for (int label = kMaxRank; implicit && label < kLabels; ++label) {
    if (uses[label] == 1) equation.out.push_back(label);
  }
  for (const int64_t label : equation.out) {
    Require(uses[label] > 0 && std::ranges::count(equation.out, label) == 1,
            "the result repeats a label, or has one that no operand has");
  }
  return equation;
}

// The labels' dimensions and the result's labels, without the operands.
Equation ParseShapes(const ir::Node& node, const std::vector<Shape>& shapes) {
  std::vector<Operand> operands(shapes.size());
  const Equation equation = ParseEquation(node.attrs.GetAttr<std::string>("equation"), operands,
                                          [&](int64_t i) { return shapes[i]; });
  return {{}, equation.dims, equation.out};
}

Shape Pick(const ByLabel& values, const Shape& labels) {
  Shape picked = labels;
  for (int64_t& each : picked) each = values[each];
  return picked;
}

Shape Listed(std::initializer_list<LabelSet> sets) {
  Shape labels;
  for (const LabelSet set : sets) {
    for (int label = 0; label < kLabels; ++label) {
      if (set[label]) labels.push_back(label);
    }
  }
  return labels;
}

// Multiplies two operands, and sums over the labels that are not `wanted` later.
template <typename T>
Operand Contract(OpContext& op, const ByLabel& dims, const Operand& x, const Operand& y,
                 LabelSet wanted) {
  const LabelSet batch = x.labels & y.labels & wanted;
  const LabelSet rows = x.labels & ~y.labels & wanted;
  const LabelSet columns = ~x.labels & y.labels & wanted;
  const LabelSet depth = (x.labels | y.labels) & ~wanted;
  const auto allocate = [&](const Shape& shape) {
    return Tensor{kDataTypeOf<T>, shape,
                  op.Scratch<std::byte>(ByteSize(kDataTypeOf<T>, shape)).data()};
  };
  const auto arrange = [&](const Operand& operand, const Shape& labels) {
    Tensor dense = allocate(Pick(dims, labels));
    CopyStrided(dense.shape, operand.elements, Pick(operand.strides, labels), dense);
    return dense.data<T>();
  };
  const auto count = [&](LabelSet set) { return Pick(dims, Listed({set})).size(); };

  const T* left = arrange(x, Listed({batch, rows, depth}));
  const T* right = arrange(y, Listed({batch, depth, columns}));
  const Shape labels = Listed({batch, rows, columns});
  Tensor product = allocate(Pick(dims, labels));
  const int64_t m = count(rows);
  const int64_t n = count(columns);
  const int64_t k = count(depth);
  for (int64_t i = 0, batches = count(batch); i < batches; ++i) {
    MultiplyMatrices(m, n, k, left + i * m * k, right + i * k * n, product.data<T>() + i * m * n);
  }
  Operand result{batch | rows | columns, {}, product.bytes};
  const Shape strides = product.shape.Strides();
  for (int axis = 0; axis < labels.rank(); ++axis) result.strides[labels[axis]] = strides[axis];
  return result;
}

template <typename T>
void Evaluate(OpContext& op, const Equation& equation, Tensor& out) {
  const std::span<Operand> operands = equation.operands;
  const std::span<LabelSet> wanted_after = op.Scratch<LabelSet>(std::ssize(operands));
  LabelSet wanted;
  for (const int64_t label : equation.out) wanted.set(label);
  for (int64_t i = std::ssize(operands) - 1; i >= 0; --i) {
    operands[i].elements = ElementsAs<T>(op, op.Inputs("Operands")[i]);
    wanted_after[i] = wanted;
    wanted |= operands[i].labels;
  }
  // A lone operand is multiplied by one.
  const T one = 1;
  Operand total = operands.size() == 1 ? Operand{{}, {}, &one} : operands[0];
  for (size_t i = operands.size() == 1 ? 0 : 1; i < operands.size(); ++i) {
    total = Contract<T>(op, equation.dims, total, operands[i], wanted_after[i]);
  }
  FillAs<T>(op, out, [&](T* result) {
    const Shape shape = Pick(equation.dims, equation.out);
    CopyStrided(kDataTypeOf<T>, shape, total.elements, Pick(total.strides, equation.out), result,
                shape.Strides());
  });
}

void Einsum(OpContext& op) {
  const TensorList inputs = op.Inputs("Operands");
  const Equation equation =
      ParseEquation(op.Attr<std::string>("equation"), op.Scratch<Operand>(inputs.size()),
                    [&](int64_t i) { return inputs[i].shape; });
  const DataType type = op.Input("Operands").dtype;
  RequireReal(type);
  Tensor& out = op.Output("Out", type, ResultShape(op, Pick(equation.dims, equation.out)));
  if (!op.computing() || out.size() == 0) return;
  VisitDataType<RealTypes>(WorkingType(type),
                           [&]<typename T>() { Evaluate<T>(op, equation, out); });
}

// Shapes that hold ones say as much about the rank as the real ones will.
void EinsumTypes(TypeContext& op) {
  std::vector<Shape> shapes;
  for (const ir::Type& operand : op.Inputs("Operands")) {
    if (operand.rank) shapes.push_back(Shape::Filled(*operand.rank, 1));
  }
  Rank rank;
  if (shapes.size() == op.node().inputs.size()) rank = ParseShapes(op.node(), shapes).out.rank();
  op.AllOutputs(op.Result(op.main().dtype, rank));
}

// One multiply-add for each combination of the labels' indices, which is exact for two operands.
double EinsumCost(const CostContext& op) {
  std::vector<Shape> shapes;
  for (const ir::Operand& operand : op.node.inputs) shapes.push_back(op.shape_of(operand.value));
  double cost = 2;
  for (const int64_t dim : ParseShapes(op.node, shapes).dims) cost *= static_cast<double>(dim);
  return cost;
}

}  // namespace

std::vector<Shape> EinsumLabels(const ir::Node& node, std::span<const int> ranks) {
  std::vector<Operand> operands(ranks.size());
  const Equation equation = ParseEquation(node.attrs.GetAttr<std::string>("equation"), operands,
                                          [&](int64_t i) { return Shape::Filled(ranks[i], 1); });
  std::vector<Shape> labels(operands.size() + 1, equation.out);
  std::ranges::transform(operands, labels.begin(), &Operand::axes);
  return labels;
}

std::span<const OpDef> EinsumOps() {
  static constexpr OpDef kOps[] = {
      {"einsum", "Operands; equation", "Out", Einsum, EinsumTypes, EinsumCost, kCanGiveScalar},
  };
  return kOps;
}

}  // namespace oarlock::ops
