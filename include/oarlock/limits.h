#pragma once

#include <cstdint>

namespace oarlock {

// Bounds on what a model may ask for. Going past one is an Error with the code kLimit.
// In a 32-bit process, which has 2 to 4 GiB of addresses, the four bounds on bytes are 1 GiB.
struct Limits {
  int64_t max_file_bytes = int64_t{sizeof(void*) < 8 ? 1 : 16} << 30;
  int64_t max_ops = 1'000'000;        // In all blocks together.
  int64_t max_variables = 4'000'000;  // In all blocks together; also bounds the weights.
  int64_t max_blocks = 100'000;
  int64_t max_name_bytes = 4096;  // Of a variable.
  int64_t max_rank = 9;           // Paddle's own bound. It can be lowered but not raised.
  int64_t max_block_depth = 32;
  int64_t max_json_depth = 256;
  int64_t max_tensor_bytes = int64_t{sizeof(void*) < 8 ? 1 : 8} << 30;
  // Each weight, once for each op that reads it.
  int64_t max_weight_bytes = int64_t{sizeof(void*) < 8 ? 1 : 16} << 30;
  // The working memory of one session.
  int64_t max_arena_bytes = int64_t{sizeof(void*) < 8 ? 1 : 16} << 30;
  int64_t max_loop_iterations = 1'000'000;  // Of all loops in one run.

  // Room for later limits, so that adding one changes neither the size of this struct nor that of
  // one that holds it. Leave it as it is: in such a limit, 0 stands for its default.
  int64_t reserved[12] = {};  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace oarlock
