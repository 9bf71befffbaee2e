#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace oarlock::runtime {

// A tensor that the step `first` writes and the step `last` is the last to read.
struct Block {
  int64_t size;
  int first;
  int last;
  int64_t offset = 0;
};

// Places blocks in one arena so that those which are alive together do not overlap.
//
// It walks the steps as an allocator would, giving each block the smallest gap that holds it. For a
// chain of 64, 128 and 64 bytes, the first block goes to 0 and the second to 64; the first is dead
// by the time that the third is made, so the third goes to 0, and the arena has 192 bytes.
// That takes microseconds, which matters because it runs whenever an input's shape changes.
class MemoryPlanner {
 public:
  // The blocks are in the order of `first`. Sets their offsets and returns the arena's size.
  int64_t Place(std::span<Block> blocks);

 private:
  struct Gap {
    int64_t begin;
    int64_t end;
  };

  int64_t Take(int64_t size);
  void Release(Gap gap);

  int64_t top_ = 0;
  std::vector<Gap> gaps_;           // Sorted, and never adjacent.
  std::vector<const Block*> live_;  // A heap, the first to die on top.
};

}  // namespace oarlock::runtime
