# The libraries that apps link. They are made from the layers' object files, so nothing is compiled
# twice. `oarlock` holds the parser too, since it uses the parser's hidden symbols.
include(GNUInstallDirs)

# Sets `layers` to `root` and the project's own targets below it, and `foreign` to all else that
# they link.
function(oarlock_walk root layers foreign)
  set(pending ${root})
  set(own)
  set(other)
  while(pending)
    list(POP_FRONT pending item)
    set(imported TRUE)
    if(TARGET ${item})
      get_target_property(imported ${item} IMPORTED)
    endif()
    if(imported)
      list(APPEND other ${item})
    elseif(NOT item IN_LIST own)
      list(APPEND own ${item})
      get_property(linked TARGET ${item} PROPERTY LINK_LIBRARIES)
      # Leaves out header-only libraries, and the marks around what was linked from another folder.
      list(FILTER linked EXCLUDE REGEX "^(.<BUILD_INTERFACE:|::@)")
      list(APPEND pending ${linked})
    endif()
  endwhile()
  list(REMOVE_DUPLICATES other)
  set(${layers} ${own} PARENT_SCOPE)
  set(${foreign} ${other} PARENT_SCOPE)
endfunction()

# Makes the library `target`, which apps know as Oarlock::`name`.
function(oarlock_library target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXPORTS" "LAYERS;LINK")
  list(TRANSFORM arg_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  add_library(${target} ${arg_LAYERS})
  add_library(Oarlock::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    LINKER_LANGUAGE CXX
    PREFIX lib # With any compiler for Windows, so that the DLL has one name.
    VERSION ${PROJECT_VERSION}
    # Programs in C ask for this name, so it does not follow the version: docs/api/compatibility.md.
    SOVERSION 0.1
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_libraries(${target} PUBLIC oarlock_headers PRIVATE ${arg_LINK})
  if(OARLOCK_SANITIZE)
    target_link_options(${target} PUBLIC -fsanitize=${OARLOCK_SANITIZE})
  endif()
  if(BUILD_SHARED_LIBS)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    if(arg_EXPORTS)
      set(exports ${arg_EXPORTS})
    endif()
    oarlock_export_only(${target} ${exports})
  endif()
endfunction()

# All that an external delegate needs.
add_library(oarlock_headers INTERFACE)
add_library(Oarlock::headers ALIAS oarlock_headers)
set_target_properties(oarlock_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(oarlock_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

oarlock_walk(oarlock_parser parser_layers parser_dependencies)
oarlock_library(oarlock_model_parser model_parser
  LAYERS ${parser_layers} LINK ${parser_dependencies})
target_compile_features(oarlock_model_parser INTERFACE cxx_std_20)

oarlock_walk(oarlock_api all_layers all_dependencies)
oarlock_library(oarlock oarlock LAYERS ${all_layers} LINK ${all_dependencies})
target_compile_features(oarlock INTERFACE cxx_std_20)

# Apps that come from Paddle-Lite keep their C++ standard and their #include lines.
oarlock_library(oarlock_paddle_lite paddle_lite LAYERS oarlock_paddle_api LINK oarlock)
target_include_directories(oarlock_paddle_lite INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/oarlock/paddle_lite>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/oarlock/paddle_lite>)
set_property(TARGET oarlock_paddle_lite APPEND PROPERTY INSTALL_RPATH ${oarlock_own_folder})

include(${CMAKE_CURRENT_LIST_DIR}/PaddleInference.cmake)
