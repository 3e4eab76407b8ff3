#pragma once

#include <memory>
#include <string_view>

#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// Where Fedora, Red Hat and Android keep the symbols that a stripped binary does not export.
inline constexpr std::string_view mini_debug_section = ".gnu_debugdata";

/// The ELF file that is packed into that section; null if it is absent or damaged.
std::unique_ptr<ElfFile> unpack_mini_debug_info(const ElfFile& elf);

}  // namespace lbrsim::binary
