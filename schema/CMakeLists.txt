# FlatBuffers has changed its package's name twice, and only its headers and compiler are needed.
find_program(FLATC_EXECUTABLE flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated}/schema)
add_custom_command(OUTPUT ${generated}/schema/program_generated.h
  COMMAND ${FLATC_EXECUTABLE} --cpp -o ${generated}/schema ${CMAKE_CURRENT_SOURCE_DIR}/program.fbs
  DEPENDS program.fbs)
add_custom_command(OUTPUT ${generated}/schema/oarlock_program.pb.h ${generated}/schema/oarlock_program.pb.cc
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${generated}
          ${CMAKE_CURRENT_SOURCE_DIR}/oarlock_program.proto
  DEPENDS oarlock_program.proto)

add_library(oarlock_schema STATIC
  ${generated}/schema/program_generated.h ${generated}/schema/oarlock_program.pb.cc)
oarlock_configure(oarlock_schema)
target_compile_options(oarlock_schema PRIVATE -w)
target_include_directories(oarlock_schema SYSTEM PUBLIC
  $<BUILD_INTERFACE:${generated}> $<BUILD_INTERFACE:${FLATBUFFERS_INCLUDE_DIR}>)
target_link_libraries(oarlock_schema PUBLIC protobuf::libprotobuf-lite)
