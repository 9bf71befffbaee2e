// What a command-line program needs of the system.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace oarlock::platform {

// The arguments that follow the program's name, given those of main(). On Windows, where main()
// gets them in a legacy code page, they come from the wide command line as UTF-8.
std::vector<std::string> ProgramArguments(int argc, char** argv);

// Has the terminal, if there is one, read UTF-8 and escape sequences until the program exits.
void PrepareTerminal();

// Whether `stream` is a terminal that reads escape sequences.
bool IsTerminal(std::FILE* stream);

}  // namespace oarlock::platform
