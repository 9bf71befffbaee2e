#include "lite/core/crew.h"

#include <algorithm>
#include <condition_variable>
#include <system_error>
#include <thread>
#include <utility>

#include "model_parser/base/fail.h"
#include "model_parser/platform/denormals.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/threads.h"

namespace oarlock {

class Crew::Worker {
 public:
  void Start() {
    thread_ = std::thread([this] { Serve(); });
  }

  void Stop() {
    {
      const std::scoped_lock lock(mutex_);
      stops_ = is_moved_ = true;
    }
    wake_.notify_one();
    if (thread_.joinable()) thread_.join();
  }

  // It finishes the job at hand first. With a null client it then sleeps.
  void Move(std::shared_ptr<Client> client, int seat) {
    const std::scoped_lock lock(mutex_);
    client_ = std::move(client);
    seat_ = seat;
    is_moved_ = true;
  }

  bool sleeps() const { return sleeps_; }

  void Wake() {
    {
      const std::scoped_lock lock(mutex_);
      sleeps_ = false;
    }
    wake_.notify_one();
  }

 private:
  void Serve() {
    const platform::FlushingDenormals flushing;
    std::unique_lock lock(mutex_);
    while (true) {
      wake_.wait(lock, [&] { return !sleeps_ || stops_; });
      if (stops_) return;
      is_moved_ = false;
      const std::shared_ptr<Client> client = client_;
      const int seat = seat_;
      if (client != nullptr) {
        lock.unlock();
        client->WakeSome(client->threads());
        client->team.Help(seat, is_moved_);
        lock.lock();
      }
      if (is_moved_) continue;
      sleeps_ = true;
      // A caller may just have seen it awake.
      if (client != nullptr && client->team.HasTasks(seat)) sleeps_ = false;
    }
  }

  alignas(128) std::atomic<bool> sleeps_{true};
  std::atomic<bool> is_moved_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Client> client_;
  int seat_ = 0;
  bool stops_ = false;
  std::thread thread_;
};

void Crew::Client::WakeSome(int threads) const {
  // Waking one takes some microseconds, and it needs ten times as long to get up.
  constexpr int kMostWoken = 4;
  for (int seat = 1, woken = 0; seat < threads && woken < kMostWoken; ++seat) {
    Worker& worker = *staff_[seat];
    if (!worker.sleeps() || !team.HasTasks(seat)) continue;
    worker.Wake();
    ++woken;
  }
}

std::shared_ptr<Crew> Crew::OfThisThread() {
  struct Entry {
    std::vector<int> cores;
    uint32_t fork_generation;
    std::weak_ptr<Crew> crew;
  };
  struct Entries {
    std::mutex mutex;
    std::vector<Entry> all;
  };
  const platform::ForkGuard guard;
  // Never destroyed, since other threads may still make sessions while the process exits.
  static auto* const entries = new Entries;
  std::vector<int> cores = platform::CoresOfThisThread();
  const std::scoped_lock lock(entries->mutex);
  std::erase_if(entries->all, [](const Entry& entry) {
    return entry.crew.expired() || entry.fork_generation != platform::ForkGeneration();
  });
  for (const Entry& entry : entries->all) {
    if (entry.cores != cores) continue;
    if (auto crew = entry.crew.lock()) return crew;
  }
  auto crew = std::make_shared<Crew>();
  entries->all.push_back({std::move(cores), platform::ForkGeneration(), crew});
  return crew;
}

Crew::Crew() : fork_generation_(platform::ForkGeneration()) {}

Crew::~Crew() { StopWorkers(); }

bool Crew::IsLost() const { return fork_generation_ != platform::ForkGeneration(); }

void Crew::Add(const std::shared_ptr<Client>& client) {
  const std::scoped_lock lock(mutex_);
  if (clients_.empty()) cores_ = platform::AllowedCores();
  // Sessions never ask for more than the cores, but tests of many threads do.
  cores_ = std::max(cores_, client->team.size());
  int wanted = client->team.size() - 1;
  for (const auto& other : clients_) wanted = std::min(wanted + other->team.size() - 1, cores_ - 1);
  workers_.reserve(wanted);
  unseated_.reserve(wanted);
  try {
    platform::WithSignalsBlocked([&] {
      while (std::ssize(workers_) < wanted) {
        auto worker = std::make_unique<Worker>();
        worker->Start();
        unseated_.push_back(workers_.emplace_back(std::move(worker)).get());
      }
    });
  } catch (const std::system_error& error) {
    if (clients_.empty()) StopWorkers();
    Fail(ErrorCode::kLimit, "cannot start {} threads: {}", client->team.size(), error.what());
  }
  clients_.push_back(client);
}

void Crew::Remove(const Client& client) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(clients_, &client, &std::shared_ptr<Client>::get);
  while (client.threads() > 1) unseated_.push_back(Unseat(**found));
  clients_.erase(found);
  if (clients_.empty()) StopWorkers();
}

void Crew::AddCallers(int count) {
  callers_ += count;
  is_balanced_ = false;
}

void Crew::Balance() {
  if (is_balanced_) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;  // The next job will try again.
  is_balanced_ = true;
  DealCores();
  for (const auto& client : clients_) {
    while (client->threads() > client->due_) unseated_.push_back(Unseat(*client));
  }
  for (const auto& client : clients_) {
    for (int seat = client->threads(); seat < client->due_; client->threads_ = ++seat) {
      Worker* worker = FindWorker();
      worker->Move(client, seat);
      client->staff_[seat] = worker;
    }
  }
}

void Crew::DealCores() {
  int spare = cores_ - std::max(callers_.load(), 1);
  for (const auto& client : clients_) {
    client->was_running_ = client->is_running;
    client->due_ = 1;
  }
  for (int before = 0; spare > 0 && spare != std::exchange(before, spare);) {
    for (const auto& client : clients_) {
      if (spare == 0 || !client->was_running_ || client->due_ == client->team.size()) continue;
      ++client->due_;
      --spare;
    }
  }
  // Between two runs a client keeps its workers, as far as nobody needs their cores.
  for (const auto& client : clients_) {
    if (client->was_running_) continue;
    const int kept = std::clamp(spare, 0, client->threads() - 1);
    client->due_ += kept;
    spare -= kept;
  }
}

Crew::Worker* Crew::Unseat(Client& client) {
  Worker* worker = client.staff_[--client.threads_];
  worker->Move(nullptr, 0);
  return worker;
}

// Those of a client that has just ended its run are still awake, so they come first.
Crew::Worker* Crew::FindWorker() {
  for (const auto& client : clients_) {
    if (client->was_running_ || client->threads() == 1) continue;
    client->due_ = client->threads() - 1;
    return client->staff_[--client->threads_];
  }
  Worker* worker = unseated_.back();
  unseated_.pop_back();
  return worker;
}

void Crew::StopWorkers() {
  // One may still be waking another, so none is destroyed until all have ended.
  for (const auto& worker : workers_) worker->Stop();
  workers_.clear();
  unseated_.clear();
}

}  // namespace oarlock
