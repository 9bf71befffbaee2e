// Sessions in the child of a fork, and the threads that sessions start.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <optional>
#include <thread>

#include "lite/core/thread_pool.h"
#include "model_parser/platform/threads.h"
#include "tests/robustness/long_use/engines.h"

namespace oarlock::testing {
namespace {

// ThreadSanitizer cannot start threads in the child of a process that has some.
#if defined(__SANITIZE_THREAD__)
#define FORK_TAGS "[.][fork]"
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define FORK_TAGS "[.][fork]"
#endif
#endif
#ifndef FORK_TAGS
#define FORK_TAGS "[fork]"
#endif

// Whether `check` returns true in a child, and does not hang or crash there.
template <typename Check>
bool HoldsInChild(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    for (const int fault : {SIGSEGV, SIGABRT}) signal(fault, SIG_DFL);
    _exit([&]() noexcept { return check(); }() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

int64_t ThreadCount() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void PinToOneCore() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
}

TEST_CASE("a child can drop an inherited pool", FORK_TAGS) {
  std::optional<ThreadPool> pool(GENERATE(2, 4));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Until the workers sleep.
  CHECK(HoldsInChild([&] {
    pool.reset();
    return true;
  }));
}

TEST_CASE("an inherited session runs with threads of its own, and so in a grandchild", FORK_TAGS) {
  ForEachSetUp(2, [](const Model& model, const SessionOptions& options) {
    std::optional<Session> session(std::in_place, model, options);
    const Image image(128, 128);
    const Bits expected = RunOn(*session, image);
    const bool is_threaded =
        options.delegates.entries().empty() && model.outputs()[0].name == "map";
    const auto works = [&] {
      return RunOn(*session, image) == expected &&
             (!is_threaded || ThreadCount() >= session->num_threads());
    };
    CHECK(HoldsInChild([&] {
      const bool worked = works() && HoldsInChild(works);
      session.reset();
      return worked;
    }));
    CHECK(works());
  });
}

TEST_CASE("a session that another thread was running works in the child", FORK_TAGS) {
  const bool sets_inputs = GENERATE(false, true);
  ForEachSetUp(2, [&](const Model& model, const SessionOptions& options) {
    std::optional<Session> session(std::in_place, model, options);
    const Image other(18, 30);
    const Image image(40, 40);
    const Bits expected = RunOn(*session, image);
    std::atomic<int> runs = 0;
    const std::jthread runner([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++runs) {
        if (sets_inputs) session->SetInput("x", (runs % 2 == 0 ? other : image).view());
        session->Run();
      }
    });
    while (runs == 0) std::this_thread::yield();
    for (int turn = 0; turn < 4; ++turn) {
      CHECK(HoldsInChild([&] {
        bool worked = true;
        if (turn > 0) {
          if (sets_inputs) session->SetInput("x", image.view());
          session->Run();
          worked = OutputBits(*session) == expected;
        }
        session.reset();
        return worked;
      }));
    }
  });
}

TEST_CASE("a fork does not catch another thread packing shared weights", FORK_TAGS) {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {1, 1024});
  program.AddWeight("w", {1024, 2048}, std::vector<float>(1024 * 2048, 1));
  program.AddOp({"matmul_v2", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}, {}});
  program.AddOutput("y");
  const Model model = ToModel(program);
  const std::vector<float> x(1024, 2);
  const auto works = [&](const Session& original) {
    Session session = original.Clone();
    session.SetInput("x", TensorView(x.data(), {1, 1024}));
    session.Run();
    return session.Output(0).values<float>().back() == 2048;
  };
  for (int delay_us = 0; delay_us < 4000; delay_us += 500) {
    const Session original(model);
    const std::jthread packer([&] { works(original); });
    std::this_thread::sleep_for(std::chrono::microseconds(delay_us));
    CHECK(HoldsInChild([&] { return works(original); }));
  }
}

TEST_CASE("a child does not repeat its parent's random numbers", FORK_TAGS) {
  build::Program program;
  program.AddOp(
      {"uniform_random", {}, {{"Out", {"y"}}}, {{"shape", std::vector<int64_t>{8}}, {"dtype", 5}}});
  program.AddOutput("y");
  Session session(ToModel(program));
  session.Run();
  const Folder folder;
  const auto draw = [&] {
    session.Run();
    return OutputBits(session)[0].second;
  };
  CHECK(HoldsInChild([&] { return !folder.Write("child", draw()).empty(); }));
  CHECK((draw() != folder.Read("child")));
}

TEST_CASE("a session has no more threads than the cores that it is allowed") {
  const Model model = ToModel(ConvProgram());
  const int allowed = platform::AllowedCores();
  CHECK(Session(model, {.num_threads = 0}).num_threads() == allowed);
  CHECK(Session(model, {.num_threads = 1024}).num_threads() == allowed);
  CHECK(Session(model).num_threads() == 1);

  int threads = 0;
  std::jthread([&] {
    PinToOneCore();
    threads = Session(model, {.num_threads = 10}).num_threads();
  }).join();
  CHECK(threads == 1);
}

TEST_CASE("sessions share their workers, which end with the last of them") {
  const Model model = ToModel(ConvProgram());
  const Session lone(model);
  std::jthread([] {}).join();  // A sanitizer starts a thread of its own with the first.
  const int64_t before = ThreadCount();
  {
    const Session first(model, {.num_threads = 0});
    const Session clone = first.Clone();
    const Session other(ToModel(ConvProgram()), {.num_threads = 0});
    CHECK(ThreadCount() <= before + platform::AllowedCores() - 1);
  }
  // The system lists a thread for a moment after it has been joined.
  for (int turn = 0; turn < 1000 && ThreadCount() > before; ++turn) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  CHECK(ThreadCount() <= before);
}

TEST_CASE("a pool's workers stay on the cores of the thread that made it") {
  const ThreadPool unpinned(2);
  std::array<std::vector<int>, 2> cores;
  std::jthread([&] {
    PinToOneCore();
    ThreadPool pool(2);
    std::atomic<int> started = 0;
    pool.For(2, [&](int64_t /*index*/, int thread) {
      cores[thread] = platform::CoresOfThisThread();
      for (++started; started < 2;) std::this_thread::yield();
    });
  }).join();
  CHECK(cores[0].size() == 1);
  CHECK(cores[1] == cores[0]);
}

TEST_CASE("workers leave the process's signals to the app") {
  ThreadPool pool(2);
  std::atomic<int> started = 0;
  std::array<bool, 2> is_blocked{};
  pool.For(2, [&](int64_t /*index*/, int thread) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    is_blocked[thread] = sigismember(&mask, SIGTERM) == 1;
    for (++started; started < 2;) std::this_thread::yield();
  });
  CHECK(is_blocked == std::array{false, true});
}

}  // namespace
}  // namespace oarlock::testing
