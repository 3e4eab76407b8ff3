cmake_minimum_required(VERSION 3.25)
project(lbrsim VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A replay and simulation test harness for Intel's Last Branch Record")

option(LBRSIM_TOOLS "Build the program, and not just the resolver's libraries" ${PROJECT_IS_TOP_LEVEL})
option(LBRSIM_INSTALL "Let cmake --install install lbrsim" ${PROJECT_IS_TOP_LEVEL})
include(CMakeDependentOption)
cmake_dependent_option(LBRSIM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL}
                       LBRSIM_TOOLS OFF)
option(LBRSIM_WERROR "Treat compiler warnings as errors" OFF)
option(LBRSIM_SANITIZE "Build with ASan, UBSan and libFuzzer's coverage; needs clang" OFF)
set(LBRSIM_CAPTURES "${PROJECT_SOURCE_DIR}/../shared/captures" CACHE PATH
    "Captures from real machines; the tests that need them are skipped where it is absent")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# liblbrsim is a shared library made from the same code.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/ResolverDependencies.cmake)
include(cmake/Units.cmake)
find_path(LBRSIM_PROTOZERO protozero/pbf_writer.hpp REQUIRED)

function(lbrsim_warnings target)
  # Designated initializers leave members out on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wformat=2 -Wundef
    -Wimplicit-fallthrough -Wno-missing-field-initializers
    $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual>
    $<$<BOOL:${LBRSIM_WERROR}>:-Werror>)
  # In a unity build GCC takes each source for a header, and warns of types in unnamed namespaces.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees an overlap in every "text" + std::string (GCC bug 105329).
    target_compile_options(${target} PRIVATE -Wno-restrict)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # libstdc++ 12's stable_sort uses a function that libstdc++ 12 deprecates.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
endfunction()

# Gives a target the project's warnings, and its includes their root.
function(lbrsim_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  lbrsim_warnings(${target})
  # Position-independent code would otherwise keep GCC from inlining.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# One library for a folder and its subfolders. Its dependencies follow the name.
function(lbrsim_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  # These have targets of their own.
  list(FILTER sources EXCLUDE REGEX "/(library|microbenchmarks|tool)/")
  add_library(lbrsim_${folder} STATIC ${sources})
  add_library(lbrsim::${folder} ALIAS lbrsim_${folder})
  set_target_properties(lbrsim_${folder} PROPERTIES EXPORT_NAME ${folder})
  lbrsim_configure(lbrsim_${folder})
  target_compile_features(lbrsim_${folder} INTERFACE cxx_std_20)
  target_link_libraries(lbrsim_${folder} PUBLIC fmt::fmt ${ARGN})
  # Whatever links a library gets these too. The programs that we trace link none, and stay plain.
  if(LBRSIM_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
    target_compile_options(lbrsim_${folder} PUBLIC
      ${sanitizers} -fno-omit-frame-pointer -gline-tables-only)
    target_compile_definitions(lbrsim_${folder} PUBLIC _GLIBCXX_ASSERTIONS)
    target_link_options(lbrsim_${folder} PUBLIC ${sanitizers})
  endif()
endfunction()

lbrsim_library(base absl::flat_hash_map Threads::Threads)
lbrsim_library(perfdata lbrsim_base PkgConfig::LBRSIM_ZSTD)
lbrsim_library(binary lbrsim_base PkgConfig::LBRSIM_ELFUTILS PkgConfig::LBRSIM_LZMA Zydis::Zydis
               ZLIB::ZLIB lbrsim::iberty)
lbrsim_library(replay lbrsim_perfdata lbrsim_binary lbrsim::ipt)
target_include_directories(lbrsim_replay SYSTEM PRIVATE ${LBRSIM_PROTOZERO})
include(cmake/FlameViewer.cmake)
lbrsim_embed_flame_viewer(lbrsim_replay)
lbrsim_unit(lbrsim_base all)
lbrsim_unit(lbrsim_perfdata all)
lbrsim_unit(lbrsim_binary all)
lbrsim_unit(lbrsim_replay reports MATCHING "replay/(export|history|report|script)/")
lbrsim_unit(lbrsim_replay streams MATCHING "replay/(live|trace)/")
lbrsim_unit(lbrsim_replay engine HOT MATCHING "replay/stitch/infer/")
lbrsim_unit(lbrsim_replay resolver)
add_subdirectory(replay/library)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
if(LBRSIM_TOOLS)
  include(cmake/Program.cmake)
endif()
if(LBRSIM_INSTALL)
  include(cmake/Install.cmake)
endif()
if(LBRSIM_INSTALL AND LBRSIM_TOOLS AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
if(LBRSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
