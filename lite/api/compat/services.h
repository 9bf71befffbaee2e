// What the libraries of the foreign APIs need of liboarlock beyond its public API. It is exported
// for them alone, and they are always built together with it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oarlock/devices.h"
#include "oarlock/session.h"

namespace oarlock::compat {

// The indices of the real, usable GPUs. Apps take GPU 0 for the best, so the default comes first.
OARLOCK_API std::vector<int64_t> RealGpus(std::span<const Device> devices);
// Whether the precision "float16" has an effect on this processor.
OARLOCK_API bool CpuHasFloat16();

// These replace what is there. The folder gets the files "model" and "params".
OARLOCK_API void SaveAsNb(const Model& model, const std::string& path, bool for_x86);
OARLOCK_API void SaveAsProtobuf(const Model& model, const std::string& folder);

// The paths are UTF-8.
OARLOCK_API bool IsFolder(const std::string& path);
OARLOCK_API bool IsFile(const std::string& path);

// To the library's log.
OARLOCK_API void Warn(std::string_view message);

}  // namespace oarlock::compat
