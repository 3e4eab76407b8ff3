#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/files/bytes.hpp"
#include "binary/address.hpp"

namespace lbrsim::sim {

/// The machine code of one binary and what is known about it: all that its ELF file is made from.
/// Positions count from the start of the code.
struct Image {
  enum class Kind : std::uint8_t { executable, position_independent, library, kernel };

  static constexpr std::uint64_t page_bytes = 0x1000;
  /// The code's file offset. It is as far from the link base in memory.
  static constexpr std::uint64_t code_offset = page_bytes;
  static constexpr std::uint32_t plt_entry_bytes = 16;
  /// The dynamic linker's own slots come before those of the imports.
  static constexpr std::uint32_t reserved_got_slots = 3;

  /// Where the caller's rbp is: in the register, or below the return address. As the frame's
  /// `base`, rbp points there.
  enum class SavedRbp : std::uint8_t { no, yes, base };

  /// From `position` on, the frame's canonical address is `frame_bytes` above the stack pointer,
  /// unless rbp is its base.
  struct FrameRow {
    std::uint32_t position = 0;
    std::uint32_t frame_bytes = return_address_bytes;
    SavedRbp rbp = SavedRbp::no;
  };

  /// Where the kernel leaves an interrupted thread's registers, from the stack pointer of a
  /// signal's trampoline: in its `ucontext_t`.
  static constexpr std::uint8_t signal_rbp_offset = 120;
  static constexpr std::uint8_t signal_rsp_offset = 160;
  static constexpr std::uint8_t signal_rip_offset = 168;

  struct Function {
    std::string name;
    std::uint32_t start = 0;
    std::uint32_t size = 0;
    /// Runtime support is local to each binary.
    bool is_exported = false;
    bool is_root = false;
    bool is_signal_return = false;
    std::vector<FrameRow> frame_rows;
  };

  struct LineRow {
    std::uint32_t position = 0;
    std::uint32_t line = 0;
  };

  std::string name;
  Kind kind = Kind::executable;
  /// The functions, then from `plt_start` on the PLT.
  ByteWriter code;
  std::uint32_t plt_start = 0;
  std::uint32_t entry = 0;
  std::vector<Function> functions;
  /// Cover the scenario's own functions, which come first and end at `lines_end`.
  std::vector<LineRow> lines;
  std::uint32_t lines_end = 0;
  std::vector<std::string> imports;  // in the order of their PLT entries
  std::vector<std::string> needed_libraries;
  /// The functions, its own or not, whose addresses its data holds. In the order of their names,
  /// they do not tell which call goes where.
  std::set<std::string> pointed_at;
  /// Whether the unwind rules lead from a signal's trampoline to the interrupted code.
  bool describes_signal_frames = false;

  std::uint64_t link_base() const {
    if (kind == Kind::kernel) return 0xffff'ffff'8100'0000 - code_offset;
    return kind == Kind::executable ? 0x40'0000 : 0;
  }
  std::uint64_t code_address() const { return link_base() + code_offset; }

  /// The GOT is on the page after the code.
  static std::uint64_t got_position(std::uint64_t code_bytes) {
    return round_up(code_bytes, page_bytes);
  }
};

}  // namespace lbrsim::sim
