#include "lite/delegates/simd/layers/strips.h"

#include <atomic>
#include <exception>
#include <vector>

#include "model_parser/platform/fork.h"

namespace oarlock::simd {

void ForEachStrip(ThreadPool& pool, const Constant& constant, std::span<const int64_t> bounds,
                  const StripVisitor& visit) {
  if (constant.byte_size() == 0) return;
  const int64_t row_bytes = constant.byte_size() / constant.shape()[0];
  Buffer whole;
  if (!constant.has_cheap_parts()) {
    whole.Reserve(constant.byte_size());
    constant.CopyTo(whole.data());
  }
  struct Memory {
    Buffer elements;
    Buffer scratch;
  };
  std::vector<Memory> memories(pool.size());
  const auto read_and_visit = [&](int64_t first, int64_t count, int thread) {
    auto& [elements, scratch] = memories[thread];
    if (whole.data() != nullptr) {
      return visit({first, count, whole.data() + first * row_bytes, thread, scratch});
    }
    elements.Reserve(count * row_bytes);
    constant.CopyPart(first * row_bytes, count * row_bytes, elements.data());
    visit({first, count, elements.data(), thread, scratch});
  };

  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const platform::ForkGuard guard;
  pool.For(std::ssize(bounds) - 1, [&](int64_t index, int thread) {
    if (has_failed) return;
    const platform::ForkGuard::Lent lent(guard);
    try {
      read_and_visit(bounds[index], bounds[index + 1] - bounds[index], thread);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void ForEachStrip(ThreadPool& pool, const Constant& constant, int64_t step,
                  const StripVisitor& visit) {
  if (constant.byte_size() == 0) return;
  const int64_t rows = constant.shape()[0];
  step *= 1 + kStripElements / (step * (constant.shape().size() / rows));
  std::vector<int64_t> bounds;
  for (int64_t row = 0; row < rows; row += step) bounds.push_back(row);
  bounds.push_back(rows);
  ForEachStrip(pool, constant, bounds, visit);
}

}  // namespace oarlock::simd
