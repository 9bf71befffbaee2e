// Reading and writing the commands' own files. Failure is an Error that names the file.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace oarlock::cli {

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts);
void MakeFolder(const std::string& path);

// A name from a model as a short file name of letters, digits, "_", "-" and inner dots.
std::string SafeFileName(std::string_view name);

}  // namespace oarlock::cli
