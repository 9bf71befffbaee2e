#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "oarlock/export.h"

namespace oarlock {

// Chooses and ranks delegates. The names are those of the command line's flags:
//
//   DelegateParams().Set("use_xnnpack", true).Set("min_nodes_per_partition", 3)
//
// Delegates are applied in the order in which their enabling parameters were set. A name that no
// provider knows, or a value of the wrong type, is an Error when a Session is made.
class OARLOCK_API DelegateParams {
 public:
  using Value = std::variant<bool, int64_t, std::string>;
  struct Entry {
    std::string name;
    Value value;
    bool given;  // False for a default.
  };

  // Gives a value. It takes the last position, even if it was given before.
  DelegateParams& Set(std::string_view name, Value value);
  // Has no effect on a parameter that was given.
  DelegateParams& SetDefault(std::string_view name, Value value);
  // Calls Set() or SetDefault() for each entry of `other`, in order.
  DelegateParams& Merge(const DelegateParams& other);

  // A parameter that is absent or of another type is an Error.
  bool GetBool(std::string_view name) const;
  int64_t GetInt(std::string_view name) const;
  const std::string& GetString(std::string_view name) const;

  // How many parameters were given before this one; nothing if it was not given.
  std::optional<int> Position(std::string_view name) const;
  std::span<const Entry> entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

// Describes one parameter. Its type is that of its default.
struct DelegateFlag {
  std::string name;
  DelegateParams::Value default_value;
  std::string help;
};

}  // namespace oarlock
