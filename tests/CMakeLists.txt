find_package(benchmark REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

# The fuzz targets are in every build, so that the lint and a test keep them working.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(lbrsim_fuzz_targets OBJECT ${fuzz_sources})
lbrsim_configure(lbrsim_fuzz_targets)
target_link_libraries(lbrsim_fuzz_targets PUBLIC lbrsim_validators)
set_target_properties(lbrsim_fuzz_targets PROPERTIES UNITY_BUILD ON)
if(LBRSIM_SANITIZE)
  add_executable(lbrsim_fuzzer)
  target_link_libraries(lbrsim_fuzzer PRIVATE lbrsim_fuzz_targets)
  target_link_options(lbrsim_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  target_compile_options(lbrsim_fuzz_targets PRIVATE -O0)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS
     support/*.cpp unit/*.cpp property/*.cpp end_to_end/*.cpp)
add_executable(lbrsim_tests ${test_sources})
lbrsim_configure(lbrsim_tests)
target_link_libraries(lbrsim_tests PRIVATE lbrsim_fuzz_targets Boost::unit_test_framework rapidcheck)
# Optimising the tests themselves would triple their build time and gain nothing.
target_compile_options(lbrsim_tests PRIVATE -O0)
# Boost.Test's header is read once for many files.
set_target_properties(lbrsim_tests PROPERTIES UNITY_BUILD ON)
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set_target_properties(lbrsim_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 12)
endif()
set_source_files_properties(support/harness.cpp PROPERTIES COMPILE_DEFINITIONS
  "LBRSIM_PROGRAM=\"$<TARGET_FILE:lbrsim>\";LBRSIM_SOURCE=\"${PROJECT_SOURCE_DIR}\";LBRSIM_CAPTURES=\"${LBRSIM_CAPTURES}\";LBRSIM_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The only file with rapidcheck is slow to compile, so its neighbours do not wait for it.
if(NOT CMAKE_UNITY_BUILD_BATCH_SIZE STREQUAL "0")
  set_source_files_properties(property/for_all.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
add_dependencies(lbrsim_tests lbrsim)
# One file sees the shared library as its users do.
target_link_libraries(lbrsim_tests PRIVATE $<LINK_ONLY:lbrsim::stitcher>)
set_source_files_properties(end_to_end/library.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/replay/library)

# Each Boost.Test case is a CTest case, named after its file's suite.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${test_sources})
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM suite)
  file(READ ${source} text)
  string(REGEX MATCHALL "_TEST_CASE\\([ \n]*[a-z0-9_]+" declarations "${text}")
  foreach(declaration IN LISTS declarations)
    string(REGEX MATCH "[a-z0-9_]+$" case "${declaration}")
    add_test(NAME ${suite}/${case} COMMAND lbrsim_tests --run_test=${suite}/${case})
    set_tests_properties(${suite}/${case} PROPERTIES TIMEOUT $<IF:$<BOOL:${LBRSIM_SANITIZE}>,1800,300>)
    # Locked memory is counted for each user, and one recording may take all of it.
    if(text MATCHES "\\(${case}\\) {[ \n]*SKIP_WITHOUT_PERF_EVENTS")
      set_tests_properties(${suite}/${case} PROPERTIES RESOURCE_LOCK locked_memory)
    endif()
  endforeach()
endforeach()

# Each scenario meets its own expectations, and stock perf reads it as we do.
file(GLOB scenarios CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scenarios/*.yaml)
foreach(scenario IN LISTS scenarios)
  cmake_path(GET scenario STEM name)
  add_test(NAME scenario/${name} COMMAND lbrsim run ${scenario})
  add_test(NAME stock_perf/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/with_stock_perf.sh
           $<TARGET_FILE:lbrsim> run ${scenario} --stitch none --check-perf)
endforeach()

# Each function check_NAME of this script is a test of an installation in a scratch folder. A plain
# program could not load the sanitized library.
if(LBRSIM_INSTALL AND NOT LBRSIM_SANITIZE)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/package/installed.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} checks REGEX "^check_[a-z_]+\\(\\)")
  list(TRANSFORM checks REPLACE "^check_([a-z_]+).*" "\\1")
  foreach(check IN LISTS checks)
    add_test(NAME installed/${check} COMMAND ${script} ${PROJECT_BINARY_DIR} ${check})
    set_tests_properties(installed/${check} PROPERTIES
      TIMEOUT 300 RESOURCE_LOCK install_manifest)
  endforeach()
endif()

# The same for this script's checks, in which optimisers judge the captures of plain branches.
if(TARGET lbrsim_tool)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/optimisers/optimisers.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} checks REGEX "^check_[a-z0-9_]+\\(\\)")
  list(TRANSFORM checks REPLACE "^check_([a-z0-9_]+).*" "\\1")
  foreach(check IN LISTS checks)
    add_test(NAME optimisers/${check} COMMAND ${script} $<TARGET_FILE:lbrsim> ${check})
    set_tests_properties(optimisers/${check} PROPERTIES TIMEOUT 300)
  endforeach()
endif()

# One browser serves all the checks of the flame graph viewer.
add_test(NAME browser/flame_viewer
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/browser/run.sh $<TARGET_FILE:lbrsim>)
set_tests_properties(browser/flame_viewer PROPERTIES TIMEOUT 300)

# These need an LBR, and are skipped without one: ctest -L hardware.
set(chain ${PROJECT_BINARY_DIR}/microbenchmarks/chain)
set(with_lbr ${CMAKE_CURRENT_SOURCE_DIR}/support/with_lbr.sh $<TARGET_FILE:lbrsim>)
add_test(NAME hardware/validate COMMAND ${with_lbr} validate -o ${PROJECT_BINARY_DIR}/validation)
add_test(NAME hardware/call_stacks
         COMMAND ${with_lbr} record --truth --stitch none --max-wrong 5 --check-perf -- ${chain})
add_test(NAME hardware/branches
         COMMAND ${with_lbr} record -b --call-graph fp --check-perf -- ${chain})
set_tests_properties(hardware/validate hardware/call_stacks hardware/branches PROPERTIES
  LABELS hardware RUN_SERIAL ON)

# Neither the user's locale nor their perf settings may change a result. Only the exit code of
# support/skips.hpp makes a skip; no output does.
get_directory_property(all_tests TESTS)
set_tests_properties(${all_tests} PROPERTIES SKIP_RETURN_CODE 113
                     ENVIRONMENT "LC_ALL=C.UTF-8;PERF_CONFIG=/dev/null")

# In a new build CTest knows no times. These suites start first, so that none ends the run alone.
set(slow_tests ${all_tests})
list(FILTER slow_tests INCLUDE REGEX
     "^(browser|inference|installed|profiler_gate|recording|released|sudden_ends|validation)")
set_tests_properties(${slow_tests} PROPERTIES COST 10)

file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.cpp)
add_executable(lbrsim_benchmarks ${benchmark_sources})
lbrsim_configure(lbrsim_benchmarks)
target_compile_definitions(lbrsim_benchmarks PRIVATE LBRSIM_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(lbrsim_benchmarks PRIVATE lbrsim_validators benchmark::benchmark_main)

add_executable(check_truth referee/check_truth.cpp)
lbrsim_configure(check_truth)
target_link_libraries(check_truth PRIVATE lbrsim_validators)
target_compile_options(check_truth PRIVATE -O1)
add_dependencies(lbrsim_tests check_truth)

if(TARGET lbrsim_tool)
  add_library(witness MODULE referee/witness.c)
  lbrsim_configure(witness)
endif()

add_executable(ring_profiler profiler/ring_profiler.cpp profiler/mutants.cpp)
lbrsim_configure(ring_profiler)
target_link_libraries(ring_profiler PRIVATE lbrsim_replay)
target_compile_options(ring_profiler PRIVATE -O1)
# It is started thousands of times, so it loads no library that it does not use.
target_link_options(ring_profiler PRIVATE LINKER:--as-needed)
add_dependencies(lbrsim_tests ring_profiler)

# Only ./dev lint names these headers.
if(LBRSIM_CLANG_HEADERS)
  add_library(own_code_only MODULE lint/own_code_only.cpp)
  lbrsim_warnings(own_code_only)
  target_include_directories(own_code_only SYSTEM PRIVATE ${LBRSIM_CLANG_HEADERS})
  target_compile_options(own_code_only PRIVATE -O0)
endif()

add_subdirectory(corpus)
add_subdirectory(data/programs)
