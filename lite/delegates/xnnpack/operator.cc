#include "lite/delegates/xnnpack/operator.h"

#include <map>
#include <mutex>
#include <new>

#include "model_parser/platform/fork.h"
#include "model_parser/platform/threads.h"

namespace oarlock::xnnpack {

// XNNPACK runs only on a pthreadpool. The child of a fork has none of its threads, so it leaks the
// parent's and makes its own.
class Threads {
 public:
  explicit Threads(int size) : size_(size) {}
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() {
    if (IsRunning()) pthreadpool_destroy(pool_);
  }

  pthreadpool_t Get() {
    if (IsRunning()) return pool_;
    platform::WithSignalsBlocked([&] { pool_ = pthreadpool_create(size_); });
    if (pool_ == nullptr) throw std::bad_alloc();
    generation_ = platform::ForkGeneration();
    return pool_;
  }

 private:
  bool IsRunning() const { return pool_ != nullptr && generation_ == platform::ForkGeneration(); }

  int size_;
  pthreadpool_t pool_ = nullptr;
  uint32_t generation_ = 0;
};

namespace {

// The steps of a session share one, which the session's own pool identifies.
std::shared_ptr<Threads> ThreadsFor(const ThreadPool& pool) {
  if (pool.size() == 1) return nullptr;
  const platform::ForkGuard guard;
  static std::mutex mutex;
  static std::map<const ThreadPool*, std::weak_ptr<Threads>> pools;
  const std::scoped_lock lock(mutex);
  std::erase_if(pools, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Threads> threads = pools[&pool].lock();
  if (threads == nullptr) pools[&pool] = threads = std::make_shared<Threads>(pool.size());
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

pthreadpool_t Operator::threads() const { return threads_ != nullptr ? threads_->Get() : nullptr; }

}  // namespace oarlock::xnnpack
