#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "binary/code/instruction.hpp"
#include "binary/dwarf/unwind_table.hpp"
#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// Who calls and who jumps to each function of an x86-64 binary, from its code alone. Functions are
/// bounded by their unwind entries, so a stripped binary serves as well as any.
class CallGraph {
 public:
  using Index = std::uint32_t;

  /// A function, a separately placed part of one, a PLT stub, or a function of another binary.
  struct Node {
    LinkRange range;
    /// Set for a function of another binary, which has no range.
    std::string import;
    std::vector<std::string> exported_as;
    /// Direct calls.
    std::vector<LinkAddress> call_sites;
    /// Its own calls through pointers and retpolines, apart from those to imports.
    std::vector<LinkAddress> pointer_calls;
    /// Tail calls, and moves between the parts of a function.
    std::vector<Index> jumps_to;
    std::vector<Index> jumped_from;
    /// Code or data holds its address, so an indirect branch may arrive here.
    bool address_taken = false;
    /// It may end in a tail call through a pointer.
    bool jumps_indirectly = false;
    /// It starts with a call into itself, and is called in place of a pointer.
    bool is_retpoline = false;
    /// It sets the stack pointer and jumps through a pointer, as longjmp does.
    bool unwinds = false;
    /// It is small, calls nothing and loads the stack pointer, as swapcontext does.
    bool switches_stacks = false;
    /// It has no unwind entry, and is bounded by the calls to it and to its neighbours.
    bool is_guessed = false;
    /// Of all kinds, in its own code.
    std::uint32_t call_count = 0;
  };

  /// A large binary is scanned on two cores, with the same result as on one.
  CallGraph(const ElfFile& elf, const UnwindTable& unwind);

  const Node& operator[](Index index) const { return nodes_[index]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  std::optional<Index> find(LinkAddress address) const {
    const Index found = search(address);
    return found == no_node ? std::nullopt : std::optional(found);
  }
  std::optional<Index> starting_at(std::uint64_t address) const {
    if (ranges_.empty() || address > raw(ranges_.back().start)) return std::nullopt;
    const Index found = search(LinkAddress{address});
    if (found == no_node || raw(ranges_[found].start) != address) return std::nullopt;
    return found;
  }
  /// Where a call or a jump leads, if the code says.
  std::optional<Index> target_of(const Instruction& branch) const;
  /// Absent for an ifunc too, whose real target is chosen at run time.
  std::optional<Index> exported(const std::string& name) const { return lookup(exports_, name); }
  std::optional<Index> imported(const std::string& name) const { return lookup(imports_, name); }

 private:
  using ByName = absl::flat_hash_map<std::string, Index>;
  class Scan;

  static constexpr Index no_node = ~Index{0};

  static std::optional<Index> lookup(const ByName& names, std::string_view name);

  void add_functions(const ElfFile& elf, const UnwindTable& unwind);
  void add_exports(const ElfFile& elf);
  void add_relocations(const ElfFile& elf);
  void add_import(const Relocation& relocation);
  void add_branches(std::span<const Scan> scans);
  template <typename T, typename ForEach>
  void fill(std::vector<T> Node::* list, ForEach for_each);
  /// GCC would return an optional through memory, at a third of the search's cost.
  Index search(LinkAddress address) const;

  std::vector<Node> nodes_;  // those with a range come first, sorted by it
  /// The same ranges, close together for searching.
  std::vector<LinkRange> ranges_;
  /// For each stretch of addresses from the first start on, how many nodes start before it.
  std::vector<Index> stretches_;
  absl::flat_hash_map<std::uint64_t, Index> by_got_slot_;
  ByName exports_;
  ByName imports_;
};

}  // namespace lbrsim::binary
