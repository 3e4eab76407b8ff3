# Keeps programs building that were written against the headers of an earlier release. What only
# they need is generated for the installation, so that the sources hold one name for each thing.
#
# Reads `resolver_headers`, where the headers go, and `generated`, a folder of the build. Sets
# `extended_headers`, which it installs itself.

function(lbrsim_install_header path text)
  set(file ${generated}/released/${path})
  file(CONFIGURE OUTPUT ${file} CONTENT "@text@" @ONLY)
  cmake_path(GET path PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${resolver_headers}/${folder} COMPONENT dev)
endfunction()

# Each of the named headers has gone from the folder `old` to the folder `new`.
function(lbrsim_moved_headers old new)
  foreach(name IN LISTS ARGN)
    lbrsim_install_header(${old}/${name}.hpp
      "#pragma once\n\n// This header has moved.\n#include \"${new}/${name}.hpp\"\n")
  endforeach()
endfunction()

# Installs the header at `path` with `declarations` at its end. They cannot stand in a forwarder,
# since a program may have had them through another header.
function(lbrsim_extend_header path declarations)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${PROJECT_SOURCE_DIR}/${path} text)
  lbrsim_install_header(${path} "${text}\n// Names from earlier releases.\n${declarations}")
  set(extended_headers ${extended_headers} ${path} PARENT_SCOPE)
endfunction()

lbrsim_moved_headers(perfdata/io base errors progress)
lbrsim_moved_headers(perfdata/io base/files
                     bytes descriptor input_file installation line_reader output_file)
lbrsim_moved_headers(perfdata/io base/process argument_pointers background_worker child_process)
lbrsim_moved_headers(perfdata/io base/text choice numbers percent text)
lbrsim_moved_headers(binary/memory base/containers large_vector stack_id stack_tree)
lbrsim_moved_headers(binary/memory binary address_space)

lbrsim_extend_header(base/containers/stack_tree.hpp [[
namespace lbrsim::binary {
using lbrsim::StackTree;
}
]])
lbrsim_extend_header(binary/elf/elf_file.hpp [[
#include "base/text/hexadecimal.hpp"
namespace lbrsim::binary {
inline std::string hexadecimal_of(std::string_view bytes) {
  return lbrsim::hexadecimal_of(bytes_of(bytes));
}
}
]])
lbrsim_extend_header(perfdata/format/features.hpp [[
#include "base/text/hexadecimal.hpp"
namespace lbrsim::perfdata {
inline std::string build_id_text(Bytes id) { return hexadecimal_of(id); }
}
]])
