#pragma once

#include <string>

#include "sim/elf/image.hpp"

namespace lbrsim::sim {

struct UnwindSections {
  ByteWriter header;  // .eh_frame_hdr
  ByteWriter frames;  // .eh_frame
};

/// `.eh_frame` is to follow its header at once, which is at `header_address`.
UnwindSections write_unwind_sections(const Image& image, std::uint64_t header_address);

struct DebugSections {
  ByteWriter abbreviations;
  ByteWriter info;
  ByteWriter lines;
  ByteWriter ranges;  // .debug_aranges
};

/// DWARF 4 whose lines are those of the scenario file.
DebugSections write_debug_sections(const Image& image, const std::string& source_folder,
                                   const std::string& source_name);

}  // namespace lbrsim::sim
