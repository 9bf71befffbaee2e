# The libraries that Oarlock's own link against. They are found here, and not in the layers that use
# them, because an imported target is visible only in and below the folder that found it.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(hwy REQUIRED)
find_package(LibArchive REQUIRED)
# A static libarchive or libtiff does not bring it along.
find_package(ZLIB REQUIRED)
# From 12.2, fmt/core.h declares fmt::format only on request.
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
endif()
