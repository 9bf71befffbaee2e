// What the benchmark of threads asks of a session.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "oarlock/session.h"

namespace oarlock::benchmark {

// Answers requests with a session and its clones, each on a thread of its own.
class Server {
 public:
  using Request = std::array<int64_t, 4>;  // The input's shape.

  // Each request's input is the start of `floats`. Whichever client is free takes the next.
  void Serve(Session& session, int clients, std::span<const Request> requests, const void* floats);

 private:
  std::vector<Session> clones_;
};

// For one run.
struct Barriers {
  int64_t count;
  double serial_ms;  // Spent outside the jobs that threads share.
};
Barriers CountBarriers(Session& session, std::span<const TensorView> inputs);

}  // namespace oarlock::benchmark
