// All of Oarlock's C++ API.
#pragma once

#include "oarlock/data_type.h"        // IWYU pragma: export
#include "oarlock/delegate_params.h"  // IWYU pragma: export
#include "oarlock/descriptors.h"      // IWYU pragma: export
#include "oarlock/error.h"            // IWYU pragma: export
#include "oarlock/limits.h"           // IWYU pragma: export
#include "oarlock/model.h"            // IWYU pragma: export
#include "oarlock/pictures.h"         // IWYU pragma: export
#include "oarlock/session.h"          // IWYU pragma: export
#include "oarlock/tensor_view.h"      // IWYU pragma: export

namespace oarlock {

// The library's version, as "MAJOR.MINOR.PATCH".
OARLOCK_API const char* Version();

}  // namespace oarlock
