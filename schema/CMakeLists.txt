# FlatBuffers has changed its package's name twice, and only its headers and compiler are needed.
find_program(FLATC_EXECUTABLE flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
# Protobuf files are read and written with protozero, which is all headers. Google's runtime is a
# shared library whose symbols are the same in every version, so it would clash with an app's own.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/schema)
add_custom_command(OUTPUT ${generated}/schema/program_generated.h
  COMMAND ${FLATC_EXECUTABLE} --cpp -o ${generated}/schema ${CMAKE_CURRENT_SOURCE_DIR}/program.fbs
  DEPENDS program.fbs)

# protozero takes each message as an enumeration of its fields' numbers.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS oarlock_program.proto)
file(READ oarlock_program.proto enums)
string(REGEX REPLACE "//[^\n]*\n|(syntax|package) [^;]*;" "" enums "${enums}")
string(REGEX REPLACE "(optional|repeated) [A-Za-z0-9]+ ([^;]+);" "\\2," enums "${enums}")
string(REGEX REPLACE "message ([A-Za-z]+) {([^}]*)}" "enum class \\1 : uint32_t {\\2};" enums "${enums}")
file(CONFIGURE OUTPUT ${generated}/schema/oarlock_program_fields.h
  CONTENT "#pragma once\n#include <cstdint>\nnamespace oarlock::pb {@enums@}\n" @ONLY)

add_library(oarlock_schema INTERFACE ${generated}/schema/program_generated.h)
target_include_directories(oarlock_schema SYSTEM INTERFACE
  ${generated} ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
