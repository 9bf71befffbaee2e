# What every test program links: Catch2's main() and the allocation counter.
add_library(oarlock_test_support OBJECT main.cc allocations.cc)
oarlock_configure(oarlock_test_support)
target_link_libraries(oarlock_test_support PUBLIC Catch2::Catch2 fmt::fmt)
target_compile_definitions(oarlock_test_support PUBLIC
  OARLOCK_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
# Tests spend their time in the library, and optimising Catch2's macros is slow.
target_compile_options(oarlock_test_support PUBLIC ${oarlock_unoptimised})

# Makes the library oarlock_test_`name` from `name`.cc. The remaining arguments are what it uses.
function(oarlock_test_helper name)
  add_library(oarlock_test_${name} STATIC ${name}.cc)
  oarlock_configure(oarlock_test_${name})
  target_link_libraries(oarlock_test_${name} PUBLIC ${ARGN})
endfunction()

oarlock_test_helper(archives oarlock_parser LibArchive::LibArchive ZLIB::ZLIB)
oarlock_test_helper(graphs oarlock_delegates)
oarlock_test_helper(layers oarlock_test_graphs)
oarlock_test_helper(samples oarlock_parser oarlock_schema)
oarlock_test_helper(networks oarlock_api oarlock_test_samples)
oarlock_test_helper(pack oarlock_api)
