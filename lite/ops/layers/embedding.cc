#include <cstring>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The first version of the op takes ids with a last dimension of 1, which the row replaces.
Shape IdsShape(const OpContext& op, bool as_column) {
  const Shape& shape = op.Input("Ids").shape;
  if (!as_column) return shape;
  Require(shape.rank() > 0 && shape.back() == 1,
          "the last dimension of Ids must be 1, but its shape is {}", shape);
  return shape.Slice(0, shape.rank() - 1);
}

// Gives a row of `width` values for each id, which `read(id, row)` writes.
template <typename Read>
void LookUp(OpContext& op, bool as_column, int64_t width, Read read) {
  const Tensor& table = op.Input("W");
  const Tensor& ids = op.Input("Ids");
  const auto padding = op.Attr<int64_t>("padding_idx", -1);
  Shape shape = IdsShape(op, as_column);
  shape.push_back(width);
  Tensor& out = op.Output("Out", table.dtype, shape);
  if (!MustFill(op, out)) return;
  for (int64_t offset = 0; const int64_t id : Indices(op, ids)) {
    if (id == padding && padding != -1) {
      std::memset(At(out, offset), 0, width * SizeOf(out.dtype));
    } else {
      Require(id >= 0 && id < table.shape[0], "the id {} is outside the table of {} rows", id,
              table.shape[0]);
      read(id, At(out, offset));
    }
    offset += width;
  }
}

template <bool kAsColumn>
void LookupTable(OpContext& op) {
  const Tensor& table = op.Input("W");
  RequireRank(table, 2, "W");
  const int64_t width = table.shape[1];
  LookUp(op, kAsColumn, width, [&](int64_t id, void* row) {
    std::memcpy(row, op.InputPart(table, id * width, width), width * SizeOf(table.dtype));
  });
}

// A row holds its least and greatest value, and then four 8-bit levels in each further float.
void LookupTableDequant(OpContext& op) {
  const Tensor& table = op.Input("W");
  RequireRank(table, 2, "W");
  table.Expect(DataType::kFloat32);
  const int64_t width = 4 * CheckedSize(table.shape[1] - 2, 0, "the width of W less 2");
  LookUp(op, true, width, [&](int64_t id, void* row) {
    const auto* stored =
        static_cast<const float*>(op.InputPart(table, id * table.shape[1], table.shape[1]));
    const auto* levels = reinterpret_cast<const unsigned char*>(stored + 2);
    const float step = (stored[1] - stored[0]) / 256;
    std::transform(levels, levels + width, static_cast<float*>(row),
                   [&](float level) { return step * level + stored[0]; });
  });
}

template <int kAddedAxes>
void LookupTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, RankPlus(op.Input("Ids").rank, kAddedAxes)});
}

}  // namespace

std::span<const OpDef> EmbeddingOps() {
  static constexpr OpDef kOps[] = {
      {"lookup_table", "W Ids; padding_idx", "Out", LookupTable<true>, LookupTypes<0>, MovesData,
       kLayer | kReadsInParts},
      {"lookup_table_dequant", "W Ids; padding_idx", "Out", LookupTableDequant, LookupTypes<0>,
       MovesData, kLayer | kReadsInParts},
      {"lookup_table_v2", "W Ids; padding_idx", "Out", LookupTable<false>, LookupTypes<1>,
       MovesData, kLayer | kReadsInParts},
  };
  return kOps;
}

}  // namespace oarlock::ops
