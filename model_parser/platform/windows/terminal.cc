#include "model_parser/platform/terminal.h"

#include "model_parser/platform/windows/win32.h"

// These need windows.h before them.
#include <io.h>
#include <shellapi.h>

#include <new>

namespace oarlock::platform {
namespace {

HANDLE HandleOf(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}

// The console outlives the program, so its code page is put back.
class Utf8Console {
 public:
  Utf8Console() { SetConsoleOutputCP(CP_UTF8); }
  Utf8Console(const Utf8Console&) = delete;
  Utf8Console& operator=(const Utf8Console&) = delete;
  ~Utf8Console() {
    std::fflush(stdout);
    if (code_page_ != 0) SetConsoleOutputCP(code_page_);
  }

 private:
  UINT code_page_ = GetConsoleOutputCP();
};

}  // namespace

std::vector<std::string> ProgramArguments(int /*argc*/, char** /*argv*/) {
  int count = 0;
  const auto free = [](wchar_t** list) { LocalFree(list); };
  const std::unique_ptr<wchar_t*[], decltype(free)> words(
      CommandLineToArgvW(GetCommandLineW(), &count));
  if (words == nullptr) throw std::bad_alloc();
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(Narrow(words[i]));
  return arguments;
}

void PrepareTerminal() {
  static const Utf8Console console;
  for (std::FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(HandleOf(stream), &mode)) {
      SetConsoleMode(HandleOf(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
  }
}

bool IsTerminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(HandleOf(stream), &mode) &&
         (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

}  // namespace oarlock::platform
