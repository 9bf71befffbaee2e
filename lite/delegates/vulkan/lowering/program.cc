#include "lite/delegates/vulkan/lowering/program.h"

#include <algorithm>
#include <climits>

#include "lite/runtime/memory_planner.h"

namespace oarlock::vulkan {

ArenaLayout Schedule(Program& program, int64_t start, int64_t alignment) {
  std::ranges::stable_sort(program.dispatches, {}, &Dispatch::level);
  for (const Transfer& output : program.outputs) {
    if (output.count > 0) program.memories[output.memory].last_use = INT_MAX;
  }
  const auto padded = [&](const Memory& memory) {
    return (memory.bytes() + alignment - 1) / alignment * alignment;
  };

  int64_t tables_end = start;
  std::vector<Memory*> planned;
  for (Memory& memory : program.memories) {
    if (memory.role == Memory::kTable) {
      memory.offset = tables_end;
      tables_end += padded(memory);
    } else if (memory.role != Memory::kWeights) {
      planned.push_back(&memory);
    }
  }
  std::ranges::stable_sort(planned, {}, &Memory::first_write);
  std::vector<runtime::Block> blocks;
  for (const Memory* memory : planned) {
    blocks.push_back({padded(*memory), memory->first_write, memory->last_use});
  }
  const int64_t size = runtime::MemoryPlanner().Place(blocks);
  for (size_t i = 0; i < blocks.size(); ++i) planned[i]->offset = tables_end + blocks[i].offset;
  return {tables_end, tables_end + size};
}

}  // namespace oarlock::vulkan
