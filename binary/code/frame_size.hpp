#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "binary/dwarf/unwind_table.hpp"
#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// The sizes of an x86-64 binary's stack frames. They come from the unwind tables; or from the
/// code, where the tables go by the frame pointer.
class FrameSizes {
 public:
  /// Both must outlive this.
  FrameSizes(const ElfFile& elf, const UnwindTable& unwind) : elf_(&elf), unwind_(&unwind) {}

  /// The distance from the stack pointer at `address` up to the caller's, return address included.
  /// Absent if it varies at run time, as after alloca.
  std::optional<std::uint64_t> at(LinkAddress address);
  /// The same, also in the cold part of a function, which has no prologue to go by. `host` is in
  /// the part that jumps there.
  std::optional<std::uint64_t> at(LinkAddress address, std::optional<LinkAddress> host);

 private:
  /// By instruction.
  using Sizes = std::map<LinkAddress, std::int64_t>;

  const Sizes& walk(LinkRange function, std::int64_t start_size);
  bool has_prologue(LinkRange function) const;
  std::int64_t size_on_entering(LinkRange part, std::optional<LinkAddress> host);

  const ElfFile* elf_;
  const UnwindTable* unwind_;
  /// By function.
  std::map<LinkAddress, Sizes> from_code_;
};

}  // namespace lbrsim::binary
