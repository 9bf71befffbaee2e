// Matrix products as steps. Each gives Out.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <tuple>

#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/post_op_list.h"
#include "lite/delegates/simd/layers/source.h"

namespace oarlock::simd {

// A constant right-hand matrix.
struct Weights {
  ConstantPtr matrix;
  bool transposed;
  Packed packed;
  std::optional<NarrowMatrix> narrow;  // Takes the place of `packed`.
};

// Has all the steps that multiply by one constant share its packed form. A decoder reads each of
// its weights both for the prompt and in its loop.
class SharedWeights {
 public:
  std::shared_ptr<const Weights> Get(const ConstantPtr& matrix, bool transposed,
                                     const std::optional<Arithmetic>& narrow);

 private:
  std::mutex mutex_;
  std::map<std::tuple<const Constant*, bool, std::optional<Terms>>, std::weak_ptr<const Weights>>
      known_;
};

struct MatmulParts {
  ir::Node node;  // A matmul_v2 or a mul.
  Source x;
  // One of these is Y.
  std::optional<Source> y;
  std::shared_ptr<const Weights> weights;
  std::optional<LeftLevels> levels;  // For integer weights.
  const Constant* bias = nullptr;    // One value for each column of the weights.
  PostOpList post_ops;               // Its residual is broadcast with the ends meeting.
};
OperatorPtr MakeMatmul(MatmulParts parts);

// An einsum of two operands. The labels that they share are either kept, as a batch, or summed.
struct EinsumParts {
  Source x;  // Its axes are the batch, its own labels, and the summed ones.
  Source y;  // The batch, the summed labels, and its own.
  int batch_rank;
  int summed_rank;
};
// The result's axes are the batch, those of `x` alone, and those of `y` alone.
OperatorPtr MakeEinsum(EinsumParts parts);

}  // namespace oarlock::simd
