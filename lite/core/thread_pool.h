#pragma once

#include <cstdint>
#include <memory>

namespace oarlock {

// The caller's thread and `size - 1` workers. Between jobs they spin briefly, unless the machine is
// busy, and then sleep. The child of a fork gets new ones. One thread at a time may hand out jobs.
class ThreadPool {
 public:
  explicit ThreadPool(int size);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return size_; }

  // Calls task(index, thread) for each index below `count`, with `thread` below size(), and returns
  // when all are done. Each thread starts on its own stretch of the indices, so that it meets the
  // data that it wrote in the job before. Tasks must not throw. Nothing is allocated.
  template <typename Task>
  void For(int64_t count, const Task& task) {
    Run(count, &task, [](const void* erased, int64_t index, int thread) {
      (*static_cast<const Task*>(erased))(index, thread);
    });
  }

 private:
  using Call = void (*)(const void* task, int64_t index, int thread);
  struct Workers;

  void Run(int64_t count, const void* task, Call call);

  int size_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace oarlock
