# The program, and all that the resolver does not need.
find_package(CLI11 REQUIRED)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
# Only the header: the library is loaded when --debuginfod is given.
find_path(LBRSIM_DEBUGINFOD elfutils/debuginfod.h REQUIRED)

lbrsim_library(sim lbrsim_perfdata lbrsim_binary absl::strings nlohmann_json::nlohmann_json yaml-cpp
               lbrsim::ipt)
target_compile_definitions(lbrsim_sim PRIVATE LBRSIM_VERSION="${PROJECT_VERSION}")
# With -fPIC, GCC 12 takes the strings of a temporary Step for uninitialised.
set_source_files_properties(sim/scenario/shorthands.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
lbrsim_unit(lbrsim_sim texts COLD MATCHING "sim/(generator/|scenario/|case/(case_info|json))")
lbrsim_unit(lbrsim_sim model)

lbrsim_library(validators lbrsim_sim lbrsim_replay LibArchive::LibArchive)
lbrsim_unit(lbrsim_validators drivers COLD MATCHING "validators/(explain|page|sweep)/")
lbrsim_unit(lbrsim_validators gate COLD MATCHING "validators/(fuzz|gate)/")
lbrsim_unit(lbrsim_validators outside MATCHING "validators/(outside|text)/")
lbrsim_unit(lbrsim_validators scores)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} cli/*.cpp)
add_executable(lbrsim ${cli_sources})
lbrsim_unit(lbrsim dispatch COLD MATCHING "cli/(common/dispatch|reference/)")
lbrsim_unit(lbrsim commands COLD)
lbrsim_configure(lbrsim)
target_link_libraries(lbrsim PRIVATE lbrsim_validators CLI11::CLI11 ${CURSES_LIBRARIES}
                      ${CMAKE_DL_LIBS})
target_include_directories(lbrsim SYSTEM PRIVATE ${LBRSIM_DEBUGINFOD})
target_link_options(lbrsim PRIVATE LINKER:--as-needed)

# companion_path looks beside the program, and in these two of an installation.
set(LBRSIM_COMPANIONS lib/lbrsim)
set(LBRSIM_DATA share/lbrsim)
if(NOT PROJECT_BINARY_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scenarios ${PROJECT_BINARY_DIR}/scenarios SYMBOLIC)
endif()
add_subdirectory(sim/emulator/tool)
add_subdirectory(sim/hardware/microbenchmarks)
