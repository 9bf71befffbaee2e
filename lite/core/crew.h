// The workers that a process's pools share, and which team each of them helps.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "lite/core/team.h"

namespace oarlock {

// The threads that are in a run, callers and workers together, do not outnumber the cores unless
// the callers alone do. Any thread may call any of this.
class Crew {
  class Worker;

 public:
  // A team and the workers in its seats.
  class Client {
   public:
    explicit Client(int size) : team(size), staff_(size) {}

    // Seats below this have a thread. It may change at any time.
    int threads() const { return threads_; }
    // Wakes a few of the sleepers that have been dealt tasks. Each of those does the same.
    void WakeSome(int threads) const;

    Team team;
    std::atomic<bool> is_running{false};

   private:
    friend class Crew;
    alignas(128) std::atomic<int> threads_{1};
    std::vector<std::atomic<Worker*>> staff_;  // By seat.
    // For Balance(): `is_running` when it began, and what it is making of `threads_`.
    bool was_running_ = false;
    int due_ = 1;
  };

  // Threads that may run on the same cores get the same one. New threads inherit that set, so an
  // app that pins its threads apart keeps their workers apart too.
  static std::shared_ptr<Crew> OfThisThread();

  Crew();
  ~Crew();

  // In the child of a fork the threads are gone. They cannot be joined, and the locks and condition
  // variables that they were using can be neither used nor destroyed.
  bool IsLost() const;

  // Starts workers until every client could have all that it wants, or the cores are full. They
  // end with the last client.
  void Add(const std::shared_ptr<Client>& client);
  void Remove(const Client& client);

  // Counts the threads that start or end a run, those with no client too.
  void AddCallers(int count);
  // If such a thread has come or gone, it deals the spare cores evenly to the running clients. It
  // neither waits nor allocates.
  void Balance();

 private:
  void DealCores();
  Worker* Unseat(Client& client);
  Worker* FindWorker();
  void StopWorkers();

  const uint32_t fork_generation_;
  std::atomic<int> callers_{0};
  std::atomic<bool> is_balanced_{true};

  std::mutex mutex_;  // Guards the rest, and each client's staff against other writers.
  int cores_ = 1;
  std::vector<std::shared_ptr<Client>> clients_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<Worker*> unseated_;
};

}  // namespace oarlock
