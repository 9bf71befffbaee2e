#pragma once

namespace oarlock::platform {

// While it lives, the C library takes this thread's text as UTF-8, whatever locale the app has
// chosen. It does nothing on a system without such a locale.
class Utf8Locale {
 public:
  Utf8Locale();
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale();

 private:
  void* previous_ = nullptr;
};

}  // namespace oarlock::platform
