// What is asked of a weight in every format.
#include <algorithm>

#include "model_parser/base/checks.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/readers.h"

namespace oarlock::parser {

void CheckRank(std::string_view name, size_t rank, const Limits& limits) {
  About(name, [&] {
    CheckLimit(rank, std::min(limits.max_rank, Limits().max_rank), "the rank", "max_rank");
  });
}

size_t WeightSize(std::string_view name, DataType dtype, std::span<const int64_t> shape,
                  const Limits& limits) {
  CheckRank(name, shape.size(), limits);
  auto size = static_cast<int64_t>(SizeOf(dtype));
  for (const int64_t dim : shape) {
    // The other dimensions of an empty weight must be multiplied safely too.
    if (dim < 0 || platform::MulOverflows(size, std::max<int64_t>(dim, 1), size)) {
      Invalid("weight '{}' has an impossible dimension of {}", name, dim);
    }
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  About(name, [&] { CheckLimit(size, limits.max_tensor_bytes, "the size", "max_tensor_bytes"); });
  if (!std::in_range<ptrdiff_t>(size)) {
    Fail(ErrorCode::kLimit, "weight '{}' is too large for a 32-bit process", name);
  }
  return static_cast<size_t>(size);
}

ParamDesc MakeLiteWeight(std::string_view name, int32_t paddle_type, std::vector<int64_t> shape,
                         std::vector<std::vector<int64_t>> lod, const Bytes& data,
                         const Limits& limits) {
  const DataType dtype = About(name, [&] { return FromPaddleType(paddle_type); });
  // Paddle-Lite saves a tensor's whole buffer: none if it was never filled, and too much if it
  // shrank.
  if (shape.empty() && data.view.empty()) shape = {0};
  const size_t size = WeightSize(name, dtype, shape, limits);
  if (data.view.size() < size) {
    Invalid("weight '{}' has {} bytes, but its shape needs {}", name, data.view.size(), size);
  }
  return detail::DescAccess::Make<ParamDesc>(name, dtype, std::move(shape), std::move(lod),
                                             data.view.first(size), data.lazy_file);
}

}  // namespace oarlock::parser
