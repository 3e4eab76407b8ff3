#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/files/bytes.hpp"
#include "binary/elf/elf_file.hpp"

struct Dwarf_CFI_s;

namespace lbrsim::binary {

/// The registers of one frame, by DWARF's numbers for x86-64. Absent where they are not known.
struct FrameRegisters {
  static constexpr std::size_t stack_pointer = 7;
  static constexpr std::size_t program_counter = 16;

  std::array<std::optional<std::uint64_t>, program_counter + 1> values;
};

/// The part of a thread's stack that a sample holds.
struct StackCopy {
  Address start{};
  Bytes bytes;
  /// An epilogue's rules still point at slots that it has popped, which lie below the copy. Their
  /// registers have been restored, but perf takes them to be unknown.
  bool loses_popped_registers = false;

  std::optional<std::uint64_t> word_at(Address address) const;
};

/// Applies a binary's call frame information, as libdw decodes it. It never guesses: libdw's own
/// unwinder falls back on frame pointers, and a guess must not pass for the truth.
class FrameRules {
 public:
  explicit FrameRules(const ElfFile& elf);

  /// The registers of the frame outside the one that runs `code`. Absent if there is no rule.
  std::optional<FrameRegisters> outer_frame(LinkAddress code, const FrameRegisters& inner,
                                            const StackCopy& stack) const;

 private:
  std::shared_ptr<Dwarf_CFI_s> cfi_;
};

}  // namespace lbrsim::binary
