cmake_minimum_required(VERSION 3.25)
project(lbrsim VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A replay and simulation test harness for Intel's Last Branch Record")

option(LBRSIM_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LBRSIM_WERROR "Treat compiler warnings as errors" OFF)
option(LBRSIM_SANITIZE "Build with ASan, UBSan and libFuzzer's coverage; needs clang" OFF)
set(LBRSIM_CAPTURES "${PROJECT_SOURCE_DIR}/../shared/captures" CACHE PATH
    "Captures from real machines; the tests that need them are skipped where it is absent")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The emulator's plugin is a shared library made from the same code.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(IPT_LIBRARY ipt REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Gives a target the project's warnings, and its includes their root.
function(lbrsim_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  # Designated initializers leave members out on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wformat=2 -Wundef
    -Wimplicit-fallthrough -Wno-missing-field-initializers
    $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual>
    $<$<BOOL:${LBRSIM_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees an overlap in every "text" + std::string (GCC bug 105329).
    target_compile_options(${target} PRIVATE -Wno-restrict)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # libstdc++ 12's stable_sort uses a function that libstdc++ 12 deprecates.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
endfunction()

# One library for a folder and its subfolders. Its dependencies follow the name.
function(lbrsim_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.cpp)
  # These are programs of their own.
  list(FILTER sources EXCLUDE REGEX "/(plugin|microbenchmarks)/")
  add_library(lbrsim_${folder} STATIC ${sources})
  lbrsim_configure(lbrsim_${folder})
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

lbrsim_library(perfdata PkgConfig::ZSTD Threads::Threads)
lbrsim_library(binary absl::flat_hash_map PkgConfig::ELFUTILS Zydis::Zydis ZLIB::ZLIB
               ${IBERTY_LIBRARY})
lbrsim_library(sim lbrsim_perfdata lbrsim_binary absl::strings nlohmann_json::nlohmann_json yaml-cpp
               ${IPT_LIBRARY})
set_source_files_properties(sim/case/case_info.cpp PROPERTIES
  COMPILE_DEFINITIONS LBRSIM_VERSION="${PROJECT_VERSION}")
# With -fPIC, GCC 12 takes the strings of a temporary Step for uninitialised.
set_source_files_properties(sim/scenario/shorthands.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
lbrsim_library(replay lbrsim_perfdata lbrsim_binary ${IPT_LIBRARY})
lbrsim_library(validators lbrsim_sim lbrsim_replay)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(lbrsim ${cli_sources})
lbrsim_configure(lbrsim)
target_link_libraries(lbrsim PRIVATE lbrsim_validators CLI11::CLI11 ${CURSES_LIBRARIES})

include(GNUInstallDirs)
install(TARGETS lbrsim)
# Where companion_path looks.
set(LBRSIM_COMPANIONS lib/lbrsim)
add_subdirectory(sim/emulator/plugin)
add_subdirectory(sim/hardware/microbenchmarks)

if(LBRSIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
