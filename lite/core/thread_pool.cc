#include "lite/core/thread_pool.h"

#include <algorithm>

#include "lite/core/crew.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/threads.h"

namespace oarlock {
namespace {

constexpr int kMaxThreads = 1024;

}  // namespace

// A pool's place in the crew. A pool of one thread is no client, but its runs take a core too.
class ThreadPool::Member {
 public:
  explicit Member(int size)
      : crew_(Crew::OfThisThread()),
        client_(size > 1 ? std::make_shared<Crew::Client>(size) : nullptr) {
    if (client_ != nullptr) crew_->Add(client_);
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    if (client_ != nullptr) crew_->Remove(*client_);
  }

  bool IsLost() const { return crew_->IsLost(); }

  void SetRunning(bool is_running) {
    if (client_ != nullptr) client_->is_running = is_running;
    crew_->AddCallers(is_running ? 1 : -1);
  }

  // Returns false, with nothing done, if it has no worker at present.
  bool TryShare(const Job& job, int64_t count, int threads) {
    if (client_ == nullptr || count > Team::kMostTasks) return false;
    crew_->Balance();
    threads = std::min(threads, client_->threads());
    if (threads == 1) return false;
    client_->team.Deal(job, count, threads);
    client_->WakeSome(threads);
    client_->team.Finish();
    return true;
  }

 private:
  std::shared_ptr<Crew> crew_;
  std::shared_ptr<Crew::Client> client_;
};

ThreadPool::Running::Running(ThreadPool& pool) : pool_(pool) {
  pool.RejoinAfterFork();
  if (pool.running_++ == 0) pool.member_->SetRunning(true);
}

ThreadPool::Running::~Running() {
  if (--pool_.running_ == 0) pool_.member_->SetRunning(false);
}

ThreadPool::ThreadPool(int size) : size_(size) {
  if (size < 1 || size > kMaxThreads) {
    Fail(ErrorCode::kInvalidInput, "num_threads is {}, but must be from 1 to {}", size,
         kMaxThreads);
  }
  member_ = std::make_unique<Member>(size);
}

ThreadPool::~ThreadPool() {
  if (member_->IsLost()) platform::Abandon(member_);
}

void ThreadPool::RejoinAfterFork() {
  if (!member_->IsLost()) return;
  // A server's children are often pinned to fewer cores than their parent.
  auto fresh = std::make_unique<Member>(size_ == 1 ? 1 : std::min(size_, platform::AllowedCores()));
  platform::Abandon(member_);
  member_ = std::move(fresh);
  if (running_ > 0) member_->SetRunning(true);
}

void ThreadPool::Run(int64_t count, int threads, const void* body, Call call) {
  if (count <= 0) return;
  Stretch whole(0, 0, count);
  threads = static_cast<int>(std::min<int64_t>({threads, size_, count}));
  if (threads <= 1) return call(body, whole);

  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = tally_ != nullptr ? Clock::now() : Clock::time_point();
  const Running running(*this);
  if (!member_->TryShare({body, call, Cancellation::Current()}, count, threads)) call(body, whole);
  if (tally_ != nullptr) *tally_ = {tally_->jobs + 1, tally_->time + (Clock::now() - start)};
}

}  // namespace oarlock
