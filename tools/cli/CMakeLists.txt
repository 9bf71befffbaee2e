find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/decode.h REQUIRED)
find_library(WEBP_LIBRARY NAMES webpdecoder webp REQUIRED)
# Its target has had a namespace since 0.8.
set(yaml yaml-cpp)
if(TARGET yaml-cpp::yaml-cpp)
  set(yaml yaml-cpp::yaml-cpp)
endif()

# All but main(), so that tests and fuzzers can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
add_library(oarlock_cli STATIC ${sources})
oarlock_configure(oarlock_cli)
target_link_libraries(oarlock_cli
  PUBLIC oarlock_api
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json ${yaml} ${WEBP_LIBRARY} TIFF::TIFF ZLIB::ZLIB)
target_include_directories(oarlock_cli SYSTEM PRIVATE ${STB_INCLUDE_DIR} ${WEBP_INCLUDE_DIR})
# Optimising these libraries takes longer than it can ever save.
set_source_files_properties(commands/flags.cc print/json.cc PROPERTIES
  COMPILE_OPTIONS ${oarlock_unoptimised} SKIP_PRECOMPILE_HEADERS ON)

add_executable(oarlock_program oarlock_main.cc)
add_executable(model-inspect model_inspect_main.cc)
set_target_properties(oarlock_program PROPERTIES OUTPUT_NAME oarlock)
foreach(program oarlock_program model-inspect)
  oarlock_configure(${program})
  target_link_libraries(${program} PRIVATE oarlock_cli)
  if(EMSCRIPTEN)
    # For Node, with its files. main() leaves the first thread free to start others.
    target_link_options(${program} PRIVATE -O1 -sENVIRONMENT=node,worker -sNODERAWFS -sEXIT_RUNTIME
      -pthread -sPROXY_TO_PTHREAD -Wno-pthreads-mem-growth)
    install(FILES $<TARGET_FILE_DIR:${program}>/$<TARGET_FILE_BASE_NAME:${program}>.wasm TYPE BIN)
  endif()
endforeach()

include(GNUInstallDirs)
install(TARGETS oarlock_program model-inspect)
