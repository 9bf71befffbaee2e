#pragma once

#include <string>
#include <vector>

#include "tests/cli/harness.h"
#include "tests/support/catch.h"

namespace oarlock::cli::test {

inline void CheckHas(const std::string& text, const std::string& part) {
  INFO(text);
  INFO("wanted: " << part);
  CHECK(text.find(part) != std::string::npos);
}

inline Result Succeed(const std::vector<std::string>& arguments) {
  Result result = Oarlock(arguments);
  INFO(result.out << result.err);
  REQUIRE(result.status == 0);
  return result;
}

inline void CheckRefused(const std::vector<std::string>& arguments, const std::string& cause,
                         int status = 2) {
  const Result result = Oarlock(arguments);
  CheckHas(result.err, cause);
  CHECK(result.status == status);
}

}  // namespace oarlock::cli::test
