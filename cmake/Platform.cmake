# All that depends on the compiler, the linker or the system. MSVC is also set for clang-cl.
if(MSVC)
  set(oarlock_options /W3 /utf-8 /bigobj /permissive-
    # Conversions between numbers, and members that are not exported from an exported class.
    /wd4018 /wd4146 /wd4244 /wd4251 /wd4267 /wd4275 /wd4305
    $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor> $<$<BOOL:${OARLOCK_WERROR}>:/WX>)
  set(oarlock_unoptimised /Od)
  set(oarlock_avx2 /arch:AVX2)
else()
  set(oarlock_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
    # g++ 13 warns of every loop over a span that a temporary descriptor hands out.
    $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>>:-Wno-dangling-reference>
    # -O3 doubles the build time; the code that needs speed is vectorised by hand.
    $<$<CONFIG:Release>:-O2>
    # A project that includes this one and names no build type still expects it to be fast.
    $<$<CONFIG:>:-O2>
    $<$<BOOL:${OARLOCK_WERROR}>:-Werror>)
  set(oarlock_unoptimised -O0)
  set(oarlock_avx2 -mavx2)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # For Windows, GCC aligns the stack to 16 bytes, yet spills AVX vectors with instructions that
  # need 32 or 64. The assembler turns those into unaligned ones; it can from binutils 2.38.
  list(APPEND oarlock_options -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj
    $<$<COMPILE_LANGUAGE:CXX>:-fno-keep-inline-dllexport>)
endif()

if(EMSCRIPTEN)
  # A module is downloaded, so all but the vector kernels are compiled for size.
  list(APPEND oarlock_options
    $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,oarlock_simd>>:-Os>)
  set(oarlock_unoptimised -Oz)
  set(CMAKE_CXX_COMPILE_OPTIONS_PIC "")
  set(CMAKE_CXX_COMPILE_OPTIONS_PIE "")
  # The deepest nesting that Limits allows needs far more stack than Emscripten's 64 KiB.
  add_link_options(-sALLOW_MEMORY_GROWTH -sSTACK_SIZE=2MB -sDEFAULT_PTHREAD_STACK_SIZE=2MB)
endif()

set(oarlock_definitions "")
if(WIN32)
  set(oarlock_other_system posix)
  # Without the last, libarchive's functions could come only from a DLL.
  list(APPEND oarlock_definitions
    NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS LIBARCHIVE_STATIC)
  if(BUILD_SHARED_LIBS)
    list(APPEND oarlock_definitions OARLOCK_BUILDING_DLL)
  endif()
else()
  set(oarlock_other_system windows)
  if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND NOT ANDROID)
    # Otherwise stat() and readdir() fail where a size or an inode's number needs 64 bits.
    list(APPEND oarlock_definitions _FILE_OFFSET_BITS=64)
  endif()
endif()

# How a shared library's search path names the folder that holds it.
if(APPLE)
  set(oarlock_own_folder @loader_path)
else()
  set(oarlock_own_folder $ORIGIN)
endif()

# Has a shared library drop what it does not use, and on ELF systems export only what the version
# script `exports` lists. Hidden visibility alone would still export the standard library's templates.
function(oarlock_export_only target exports)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-dead_strip)
  elseif(MINGW)
    target_link_options(${target} PRIVATE LINKER:--gc-sections)
  elseif(NOT WIN32)
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:--as-needed)
    set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${exports})
  endif()
endfunction()
