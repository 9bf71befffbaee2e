#pragma once

namespace oarlock::benchmark {

// The float32 GFLOP/s of one core on multiply-adds that never leave its widest registers.
double MeasureFmaPeak();

}  // namespace oarlock::benchmark
