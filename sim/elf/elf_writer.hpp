#pragma once

#include <string>
#include <vector>

#include "binary/elf/elf_file.hpp"
#include "sim/elf/image.hpp"

namespace lbrsim::sim {

struct GeneratedElf {
  std::string build_id;  // hexadecimal
  std::vector<std::byte> content;
  /// The loadable ones.
  std::vector<binary::Segment> segments;
};

/// An ELF file for profilers to read, not to run: code, symbols, a build id, unwind tables, and
/// lines that point into `source_folder`/`source_name`.
GeneratedElf write_elf(const Image& image, const std::string& source_folder,
                       const std::string& source_name);

}  // namespace lbrsim::sim
