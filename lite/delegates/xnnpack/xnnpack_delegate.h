#pragma once

#include <memory>

#include "lite/runtime/delegate.h"

namespace oarlock::xnnpack {

// An Error if XNNPACK cannot run on this processor.
std::shared_ptr<const runtime::Delegate> MakeXnnpackDelegate();

}  // namespace oarlock::xnnpack
