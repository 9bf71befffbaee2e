// Options by name, for the languages that cannot fill in the C++ structs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "oarlock/limits.h"
#include "oarlock/session.h"

namespace oarlock {

// The member of that name, or null.
int64_t* FindLimit(Limits& limits, std::string_view name);

struct NamedOptions {
  // Parses `text` as the option's type. An unknown name or a bad value is an Error and changes
  // nothing.
  void Set(std::string_view name, std::string_view text);
  // For a language whose values have types. It refuses the options of loading.
  void SetForSession(std::string_view name, const DelegateParams::Value& value);

  Limits limits;
  std::string weights_path;
  std::optional<bool> copy;  // Its default differs between files and bytes.
  SessionOptions session;
};

}  // namespace oarlock
