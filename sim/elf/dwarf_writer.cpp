#include "sim/elf/dwarf_writer.hpp"

#include <dwarf.h>

#include <array>

namespace lbrsim::sim {
namespace {

constexpr std::uint8_t rbp_column = 6;
constexpr std::uint8_t rsp_column = 7;
constexpr std::uint8_t return_address_column = 16;
constexpr std::uint16_t dwarf_version = 4;
constexpr std::uint8_t address_bytes = 8;

void put_bytes(std::initializer_list<std::uint8_t> values, ByteWriter& output) {
  for (const std::uint8_t value : values) output.u8(value);
}

/// LEB128. The last byte's bit 6 is the sign, so a positive value reads the same signed or not.
void put_number(std::int64_t value, ByteWriter& output) {
  for (; value < -64 || value > 63; value >>= 7) output.u8(static_cast<std::uint8_t>(value | 0x80));
  output.u8(static_cast<std::uint8_t>(value & 0x7f));
}

/// Writes a 32-bit length, then whatever `write_content` adds.
template <typename Write>
void put_with_length(ByteWriter& output, Write write_content) {
  const std::size_t start = output.size();
  output.u32(0);
  write_content();
  output.patch(start, static_cast<std::uint32_t>(output.size() - start - sizeof(std::uint32_t)));
}

std::uint32_t put_common_entry(bool is_signal_return, ByteWriter& output) {
  const auto start = static_cast<std::uint32_t>(output.size());
  put_with_length(output, [&] {
    output.u32(0);
    output.u8(1);  // version
    output.padded_text(is_signal_return ? "zRS" : "zR");
    put_number(1, output);   // code alignment
    put_number(-8, output);  // data alignment
    put_bytes({return_address_column, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4}, output);
    put_bytes({DW_CFA_def_cfa, rsp_column, 8, DW_CFA_offset | return_address_column, 1}, output);
    output.pad_to(address_bytes);
  });
  return start;
}

void put_frame_rows(const Image::Function& function, ByteWriter& output) {
  using enum Image::SavedRbp;
  if (function.is_root) put_bytes({DW_CFA_undefined, return_address_column}, output);
  Image::FrameRow last{function.start};
  for (const Image::FrameRow& row : function.frame_rows) {
    output.u8(DW_CFA_advance_loc4);
    output.u32(row.position - last.position);
    if (row.rbp == base) {
      put_bytes({DW_CFA_def_cfa, rbp_column, 2 * address_bytes}, output);
    } else {
      if (last.rbp == base) put_bytes({DW_CFA_def_cfa_register, rsp_column}, output);
      output.u8(DW_CFA_def_cfa_offset);
      put_number(row.frame_bytes, output);
    }
    if (last.rbp == no && row.rbp != no) put_bytes({DW_CFA_offset | rbp_column, 2}, output);
    if (last.rbp != no && row.rbp == no) put_bytes({DW_CFA_same_value, rbp_column}, output);
    last = row;
  }
}

void put_signal_frame_rules(ByteWriter& output) {
  // Each offset takes two bytes.
  const auto put_slot = [&](std::uint8_t offset) {
    output.u8(DW_OP_breg0 + rsp_column);
    put_number(offset, output);
  };
  put_bytes({DW_CFA_def_cfa_expression, 4}, output);
  put_slot(Image::signal_rsp_offset);
  output.u8(DW_OP_deref);
  for (const auto& [column, offset] :
       {std::pair(rbp_column, Image::signal_rbp_offset),
        std::pair(rsp_column, Image::signal_rsp_offset),
        std::pair(return_address_column, Image::signal_rip_offset)}) {
    put_bytes({DW_CFA_expression, column, 3}, output);
    put_slot(offset);
  }
}

void put_line_program(const Image& image, ByteWriter& output) {
  put_bytes({0, 1 + address_bytes, DW_LNE_set_address}, output);
  output.u64(image.code_address());
  Image::LineRow state{.position = 0, .line = 1};
  for (const Image::LineRow& row : image.lines) {
    output.u8(DW_LNS_advance_pc);
    put_number(row.position - state.position, output);
    output.u8(DW_LNS_advance_line);
    put_number(std::int64_t{row.line} - state.line, output);
    output.u8(DW_LNS_copy);
    state = row;
  }
  output.u8(DW_LNS_advance_pc);
  put_number(image.lines_end - state.position, output);
  put_bytes({0, 1, DW_LNE_end_sequence}, output);
}

void put_line_table(const Image& image, const std::string& source_name, ByteWriter& output) {
  put_with_length(output, [&] {
    output.u16(dwarf_version);
    put_with_length(output, [&] {
      // Instruction length, operations per instruction, is_stmt, line base and range, opcode base.
      put_bytes({1, 1, 1, 0, 1, 13}, output);
      put_bytes({0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1}, output);  // the standard opcodes' operands
      output.u8(0);                                             // no directories
      output.padded_text(source_name);
      output.zeros(4);  // its directory, time and size, then the end of the files
    });
    put_line_program(image, output);
  });
}

enum Abbreviation : std::uint8_t { unit_entry = 1, function_entry = 2 };

void put_abbreviations(ByteWriter& output) {
  put_bytes({unit_entry, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_name, DW_FORM_string,
             DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4, DW_AT_comp_dir,
             DW_FORM_string, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0},
            output);
  put_bytes({function_entry, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_name, DW_FORM_string,
             DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4, 0, 0, 0},
            output);
}

}  // namespace

UnwindSections write_unwind_sections(const Image& image, std::uint64_t header_address) {
  UnwindSections sections;
  ByteWriter& header = sections.header;
  ByteWriter& frames = sections.frames;
  const auto header_bytes = static_cast<std::uint32_t>(16 + 8 * image.functions.size());
  put_bytes(
      {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4},
      header);
  header.u32(header_bytes - 4);
  header.u32(static_cast<std::uint32_t>(image.functions.size()));

  const std::array common{put_common_entry(false, frames), put_common_entry(true, frames)};
  // Both tables give addresses as distances from a place in themselves.
  const auto here = [&] { return header_bytes + static_cast<std::uint32_t>(frames.size()); };
  for (const Image::Function& function : image.functions) {
    // Unwinders look one byte before a return address, so as in glibc these rules begin there.
    const bool is_signal_frame = function.is_signal_return && image.describes_signal_frames;
    const std::uint32_t lead = is_signal_frame ? 1 : 0;
    const auto start =
        static_cast<std::uint32_t>(image.code_address() + function.start - lead - header_address);
    header.u32(start);
    header.u32(here());
    put_with_length(frames, [&] {
      frames.u32(static_cast<std::uint32_t>(frames.size()) -
                 common.at(function.is_signal_return ? 1 : 0));
      frames.u32(start - here());
      frames.u32(lead + function.size);
      frames.u8(0);  // no augmentation data
      is_signal_frame ? put_signal_frame_rules(frames) : put_frame_rows(function, frames);
      frames.pad_to(address_bytes);
    });
  }
  header.pad_to(address_bytes);
  frames.u32(0);
  return sections;
}

DebugSections write_debug_sections(const Image& image, const std::string& source_folder,
                                   const std::string& source_name) {
  DebugSections sections;
  put_abbreviations(sections.abbreviations);
  put_line_table(image, source_name, sections.lines);

  ByteWriter& info = sections.info;
  const auto put_entry = [&](Abbreviation kind, const std::string& name, std::uint32_t start,
                             std::uint32_t size) {
    info.u8(kind);
    info.padded_text(name);
    info.u64(image.code_address() + start);
    info.u32(size);
  };
  put_with_length(info, [&] {
    info.u16(dwarf_version);
    info.u32(0);  // where its abbreviations are
    info.u8(address_bytes);
    put_entry(unit_entry, source_name, 0, image.lines_end);
    info.padded_text(source_folder);
    info.u32(0);  // where its lines are
    for (const Image::Function& function : image.functions) {
      if (function.is_exported)
        put_entry(function_entry, function.name, function.start, function.size);
    }
    info.u8(0);
  });

  ByteWriter& ranges = sections.ranges;
  put_with_length(ranges, [&] {
    ranges.u16(2);  // version
    ranges.u32(0);  // where its unit is
    ranges.u16(address_bytes);
    ranges.pad_to(2 * sizeof(std::uint64_t));
    ranges.put(std::array<std::uint64_t, 4>{image.code_address(), image.lines_end, 0, 0});
  });
  return sections;
}

}  // namespace lbrsim::sim
