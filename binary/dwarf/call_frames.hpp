#pragma once

#include <memory>

#include "binary/elf/elf_file.hpp"

struct Dwarf_CFI_s;

namespace lbrsim::binary {

/// libdw's reader of a binary's `.eh_frame`; null if it has none. `elf` must outlive it.
std::shared_ptr<Dwarf_CFI_s> open_call_frames(const ElfFile& elf);

}  // namespace lbrsim::binary
