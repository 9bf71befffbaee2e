#pragma once

#include <string>

namespace oarlock::platform {

// Bytes that differ between any two builds of the program or shared library that holds this code.
// Empty if the system does not tell.
std::string BuildId();

}  // namespace oarlock::platform
