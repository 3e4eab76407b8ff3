# They hold x86-64 assembly, and there is no LBR elsewhere.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  return()
endif()

# The checks depend on the exact calls that are made, so the build type and the user's flags have no
# say. At -O1 no call becomes a jump, and no function is cloned or merged.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS)
  set(${flags} "")
  set(${flags}_${build_type} "")
endforeach()
add_compile_options(-O1 -g -fno-inline -fno-omit-frame-pointer -fno-optimize-sibling-calls
                    -fcf-protection=none -U_FORTIFY_SOURCE)
# Their copies go into packs, which should not name the folder that they were built in.
add_compile_options(-ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -ffile-prefix-map=${PROJECT_BINARY_DIR}=.)
# Lazy binding would run the dynamic linker, and its deep calls, in the middle of a benchmark.
add_link_options(-pthread LINKER:--build-id LINKER:-z,now)

add_library(microbenchmark_driver OBJECT driver.c)
lbrsim_configure(microbenchmark_driver)

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
list(FILTER sources EXCLUDE REGEX "/driver\\.c$")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(microbenchmark_${name} ${source})
  lbrsim_configure(microbenchmark_${name})
  target_link_libraries(microbenchmark_${name} PRIVATE microbenchmark_driver)
  set_target_properties(microbenchmark_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/microbenchmarks)
  add_dependencies(lbrsim microbenchmark_${name})
  install(TARGETS microbenchmark_${name} DESTINATION ${LBRSIM_COMPANIONS}/microbenchmarks)
endforeach()
