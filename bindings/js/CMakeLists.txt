# The WebAssembly modules, the JavaScript package around them, and the demo page.
add_library(oarlock_js OBJECT module.cc predict.cc)
oarlock_configure(oarlock_js)
target_link_libraries(oarlock_js PUBLIC oarlock_cli)

set(functions js_set_option js_load js_list_ops js_set_tensor js_set_pixels js_run js_set_flag
  js_predict malloc free)
list(TRANSFORM functions PREPEND _)
list(JOIN functions , functions)

# A page that is not cross-origin isolated cannot even load a module that has threads.
foreach(module engine engine-threads)
  add_executable(${module})
  set_target_properties(${module} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${module} PRIVATE oarlock_js)
  target_link_options(${module} PRIVATE -O2 -Wno-version-check --no-entry -lnodefs.js
    -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sFORCE_FILESYSTEM -sDYNAMIC_EXECUTION=0
    -sEXPORTED_FUNCTIONS=${functions}
    -sEXPORTED_RUNTIME_METHODS=FS,NODEFS,UTF8ToString,stringToNewUTF8,wasmMemory)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${module}.js ${CMAKE_CURRENT_BINARY_DIR}/${module}.wasm
    DESTINATION package)
endforeach()
# A thread cannot start while its parent computes, so they all start with the module.
target_link_options(engine-threads PRIVATE -pthread -Wno-pthreads-mem-growth
  -sPTHREAD_POOL_SIZE=Module.helperCount)

configure_file(package.json.in package.json @ONLY)
install(DIRECTORY package/ DESTINATION package)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package.json DESTINATION package)
install(FILES ${PROJECT_SOURCE_DIR}/docs/api/javascript.md DESTINATION package RENAME README.md)

install(DIRECTORY demo/ DESTINATION demo)
set(digits ${PROJECT_SOURCE_DIR}/models/digits)
install(FILES ${digits}/digits.nb ${digits}/labels.txt ${digits}/sample.png DESTINATION demo/sample)
