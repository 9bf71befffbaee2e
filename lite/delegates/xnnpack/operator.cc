#include "lite/delegates/xnnpack/operator.h"

#include <map>
#include <mutex>
#include <new>

namespace oarlock::xnnpack {
namespace {

// XNNPACK runs only on a pthreadpool. The steps of a session share one, which the session's own
// pool identifies.
std::shared_ptr<pthreadpool> ThreadsFor(const ThreadPool& pool) {
  if (pool.size() == 1) return nullptr;
  static std::mutex mutex;
  static std::map<const ThreadPool*, std::weak_ptr<pthreadpool>> pools;
  const std::scoped_lock lock(mutex);
  std::erase_if(pools, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<pthreadpool> threads = pools[&pool].lock();
  if (threads == nullptr) {
    threads.reset(pthreadpool_create(pool.size()), pthreadpool_destroy);
    if (threads == nullptr) throw std::bad_alloc();
    pools[&pool] = threads;
  }
  return threads;
}

}  // namespace

void Check(xnn_status status) {
  if (status == xnn_status_out_of_memory) throw std::bad_alloc();
  if (status != xnn_status_success) {
    ops::Unsupported("XNNPACK refuses it with the status {}", static_cast<int>(status));
  }
}

void CheckPointerTable(const ops::OpContext& op, const ops::WindowGeometry& g) {
  const int64_t bytes = CheckedMul(CheckedMul(g.taps(), g.out_plane()), sizeof(void*));
  if (bytes > op.limits().max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "XNNPACK needs a table of {} bytes; max_tensor_bytes is {}", bytes,
         op.limits().max_tensor_bytes);
  }
}

void Operator::Reset(const ThreadPool& pool) {
  handle_.reset();
  binding_ = {};
  threads_ = ThreadsFor(pool);
}

}  // namespace oarlock::xnnpack
