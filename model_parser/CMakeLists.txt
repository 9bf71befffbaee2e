find_package(nlohmann_json REQUIRED)
# Only its header is needed.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

oarlock_layer(oarlock_parser fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(oarlock_parser PRIVATE LibArchive::LibArchive ZLIB::ZLIB
  $<BUILD_INTERFACE:oarlock_schema> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(oarlock_parser SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(base/digest.cc base/digest_avx2.cc PROPERTIES
    COMPILE_DEFINITIONS OARLOCK_DIGEST_AVX2)
  set_source_files_properties(base/digest_avx2.cc PROPERTIES
    COMPILE_OPTIONS ${oarlock_avx2} SKIP_PRECOMPILE_HEADERS ON)
endif()
if(EMSCRIPTEN)
  # xxHash's vector code for it does not compile as C++.
  set_source_files_properties(base/digest.cc PROPERTIES
    COMPILE_OPTIONS -mno-simd128 SKIP_PRECOMPILE_HEADERS ON)
endif()
