#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "binary/elf/elf_file.hpp"

struct Dwarf_CFI_s;

namespace lbrsim::binary {

/// How the frame of the code at one address is found. The canonical frame address (CFA) is the
/// stack pointer just before the call that made the frame.
struct FrameRule {
  enum class Base : std::uint8_t { stack_pointer, frame_pointer, other };

  Base base = Base::other;
  std::int64_t cfa_offset = 0;  // from `base`
  /// Nothing called this code: it is where a process or a thread starts.
  bool is_root = false;
  /// The trampoline that a signal handler returns to.
  bool is_signal_return = false;
};

/// A binary's `.eh_frame`, which survives stripping.
class UnwindTable {
 public:
  explicit UnwindTable(const ElfFile& elf);

  /// One range for each function, or separately placed part of one, sorted by address.
  const std::vector<LinkRange>& functions() const { return functions_; }
  std::optional<LinkRange> function_at(LinkAddress address) const;
  std::optional<FrameRule> rule_at(LinkAddress address) const;

 private:
  std::shared_ptr<Dwarf_CFI_s> cfi_;
  std::vector<LinkRange> functions_;
};

}  // namespace lbrsim::binary
