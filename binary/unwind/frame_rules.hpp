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
  static constexpr std::size_t frame_pointer = 6;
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

/// The form that nearly all rules have, which needs no interpreter: the frame's top is a register
/// plus an offset, and each saved register lies at a fixed distance from that.
struct PlainRule {
  struct Saved {
    std::uint8_t number = 0;
    std::int32_t offset = 0;
  };

  std::uint8_t base = 0;
  std::int32_t offset = 0;
  /// The return address, and the six registers that a callee keeps.
  std::array<Saved, 7> saved{};
  std::uint8_t saved_count = 0;

  /// Turns a frame's registers into those of the frame outside it.
  void apply(FrameRegisters& registers, const StackCopy& stack) const;
};

/// Applies a binary's call frame information, as libdw decodes it. It never guesses: libdw's own
/// unwinder falls back on frame pointers, and a guess must not pass for the truth.
class FrameRules {
 public:
  explicit FrameRules(const ElfFile& elf);

  /// The registers of the frame outside the one that runs `code`. Absent if there is no rule.
  std::optional<FrameRegisters> outer_frame(LinkAddress code, const FrameRegisters& inner,
                                            const StackCopy& stack) const;
  /// Absent if there is no rule, or if it has another form.
  std::optional<PlainRule> plain_rule_at(LinkAddress code) const;

 private:
  std::shared_ptr<Dwarf_CFI_s> cfi_;
};

}  // namespace lbrsim::binary
