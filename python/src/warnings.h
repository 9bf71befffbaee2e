// Turns the warnings of the library's log into RuntimeWarnings. The library logs on any thread and
// under its locks, where no Python can run, so they wait until a call returns.
#pragma once

namespace oarlock::python {

void CollectWarnings();

// Needs the GIL. It throws if a filter makes a warning an exception.
void IssueWarnings();

}  // namespace oarlock::python
