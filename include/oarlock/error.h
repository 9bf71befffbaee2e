#pragma once

#include <stdexcept>
#include <string>

#include "oarlock/export.h"

namespace oarlock {

enum class ErrorCode {
  kIo = 1,        // A file cannot be found, read or written.
  kInvalidModel,  // The model's bytes are damaged, or contradict themselves.
  kInvalidInput,  // An input, option or argument is missing or does not fit.
  kUnsupported,   // The model is valid but needs something that Oarlock lacks.
  kLimit,         // A value of `Limits` is exceeded.
  kCancelled,     // A run was cancelled, or went past its time limit.
};

// The only way in which the library reports failure, apart from std::bad_alloc.
class OARLOCK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace oarlock
