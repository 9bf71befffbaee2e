// Catch2 under one name, whether the system has version 2 or 3.
#pragma once

#if OARLOCK_CATCH_MAJOR >= 3
#include <catch2/catch_all.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

#include <string>

#include "oarlock/error.h"

namespace oarlock::testing {

// Matches an Error that has `code` and whose message holds `text`.
class ErrorMatcher : public Catch::Matchers::
#if OARLOCK_CATCH_MAJOR < 3
                         Impl::
#endif
                             MatcherBase<Error> {
 public:
  ErrorMatcher(ErrorCode code, std::string text) : code_(code), text_(std::move(text)) {}
  bool match(const Error& error) const override {
    return error.code() == code_ && std::string(error.what()).find(text_) != std::string::npos;
  }
  std::string describe() const override {
    return "has code " + std::to_string(static_cast<int>(code_)) + " and says \"" + text_ + "\"";
  }

 private:
  ErrorCode code_;
  std::string text_;
};

}  // namespace oarlock::testing

// CHECK_ERROR(Load("x"), kIo, "no such file")
#define CHECK_ERROR(expression, code, text)          \
  CHECK_THROWS_MATCHES(expression, ::oarlock::Error, \
                       ::oarlock::testing::ErrorMatcher(::oarlock::ErrorCode::code, text))
