#pragma once

#include <memory>
#include <string>

namespace oarlock::platform {

// Loads the library at `path`, which stays loaded while the result lives. A failure is an Error
// with the system's own message.
std::shared_ptr<void> LoadSharedLibrary(const std::string& path);

// The same for Vulkan's loader, wherever the system keeps it.
std::shared_ptr<void> LoadVulkanLoader();

// Null if the library has no such symbol.
void* FindSymbol(const std::shared_ptr<void>& library, const char* name);

}  // namespace oarlock::platform
