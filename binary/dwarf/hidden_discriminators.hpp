#pragma once

#include <cstdint>
#include <vector>

#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// libdw rejects a unit's whole line table if a discriminator needs more than 24 bits, as those of
/// clang's pseudo probes do. We use none, so while this lives, libdw reads a copy of .debug_line in
/// which they are zero. Make it after dwarf_begin_elf, which decompresses that section.
class HiddenDiscriminators {
 public:
  explicit HiddenDiscriminators(const ElfFile& elf);
  HiddenDiscriminators(const HiddenDiscriminators&) = delete;
  HiddenDiscriminators& operator=(const HiddenDiscriminators&) = delete;
  ~HiddenDiscriminators();

 private:
  std::vector<std::uint8_t> copy_;
  /// Where libelf keeps the section's address; null if nothing had to be hidden.
  void** buffer_ = nullptr;
  void* original_ = nullptr;
};

}  // namespace lbrsim::binary
