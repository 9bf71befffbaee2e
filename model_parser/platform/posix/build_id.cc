#include "model_parser/platform/build_id.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "model_parser/base/fail.h"

#ifdef __ELF__
#include <link.h>
#endif

namespace oarlock::platform {
namespace {

constexpr char kOwnByte = 0;

#ifdef __ELF__
using Segment = ElfW(Phdr);

std::string_view FindIdAmong(std::string_view notes, size_t alignment) {
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note; notes.size() >= sizeof(note);) {
    std::memcpy(&note, notes.data(), sizeof(note));
    const size_t content = aligned(sizeof(note) + note.n_namesz);
    if (content + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof(note)).starts_with("GNU")) {
      return notes.substr(content, note.n_descsz);
    }
    notes.remove_prefix(std::min(notes.size(), aligned(content + note.n_descsz)));
  }
  return {};
}

// The hash that the linker has left in this module, if it was asked to.
std::string_view LinkersId() {
  const auto visit = [](dl_phdr_info* module, size_t /*size*/, void* result) {
    const std::span<const Segment> segments(module->dlpi_phdr, module->dlpi_phnum);
    const uintptr_t own = reinterpret_cast<uintptr_t>(&kOwnByte) - module->dlpi_addr;
    const auto holds_own = [&](const Segment& segment) {
      return segment.p_type == PT_LOAD && own - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_own)) return 0;
    auto& id = *static_cast<std::string_view*>(result);
    for (const Segment& segment : segments) {
      if (segment.p_type != PT_NOTE || !id.empty()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* notes = reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr);
      id = FindIdAmong({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    }
    return 1;
  };
  std::string_view id;
  dl_iterate_phdr(visit, &id);
  return id;
}
#endif

}  // namespace

std::string BuildId() {
#ifdef __ELF__
  if (const std::string_view id = LinkersId(); !id.empty()) return std::string(id);
#endif
  Dl_info module{};
  struct stat file{};
  if (dladdr(&kOwnByte, &module) == 0 || stat(module.dli_fname, &file) != 0) return {};
  return fmt::format("{} {} {}", file.st_ino, file.st_size, file.st_ctime);
}

}  // namespace oarlock::platform
