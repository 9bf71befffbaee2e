#include "tools/benchmark/server.h"

#include <atomic>
#include <chrono>
#include <future>

#include "lite/api/session_access.h"
#include "lite/core/thread_pool.h"

namespace oarlock::benchmark {

void Server::Serve(Session& session, int clients, std::span<const Request> requests,
                   const void* floats) {
  while (std::ssize(clones_) < clients - 1) clones_.push_back(session.Clone());
  std::atomic<size_t> next = 0;
  const auto answer = [&](Session& own) {
    for (size_t index = next++; index < requests.size(); index = next++) {
      const TensorView input(DataType::kFloat32, floats, requests[index]);
      own.RunOn({&input, 1});
    }
  };
  std::vector<std::future<void>> others(clients - 1);
  for (size_t i = 0; i < others.size(); ++i) {
    others[i] = std::async(std::launch::async, answer, std::ref(clones_[i]));
  }
  answer(session);
  for (std::future<void>& other : others) other.get();
}

Barriers CountBarriers(Session& session, std::span<const TensorView> inputs) {
  ThreadPool::Tally tally;
  const ThreadPool::Counting counting(SessionAccess::PoolOf(session), tally);
  const auto start = std::chrono::steady_clock::now();
  session.RunOn(inputs);
  const auto serial = std::chrono::steady_clock::now() - start - tally.time;
  return {tally.jobs, std::chrono::duration<double, std::milli>(serial).count()};
}

}  // namespace oarlock::benchmark
