#pragma once

#include <span>
#include <vector>

#include "binary/code/call_graph.hpp"

namespace lbrsim::replay::infer {

/// A table of pointers, as the dynamic linker would fill it in.
std::vector<std::uint64_t> words_in(const binary::ElfFile& elf, const binary::Section& section,
                                    const binary::CallGraph& graph);

/// Where a binary's functions lie in the tables by which C++ and Rust call methods. Such a call
/// names its offset in the table, so few calls can lead to any one method.
class MethodTables {
 public:
  struct Method {
    binary::CallGraph::Index node = 0;
    std::uint32_t offset = 0;
    /// Numbers its table within the binary.
    std::uint32_t table = 0;

    auto operator<=>(const Method&) const = default;
  };

  MethodTables(const binary::ElfFile& elf, const binary::CallGraph& graph);

  /// Empty for a function that is in no table.
  std::span<const Method> of(binary::CallGraph::Index node) const;

  /// The methods of the table that starts at that address, or just after it.
  std::span<const binary::CallGraph::Index> table_at(LinkAddress address) const;

  /// The offset from a register at which the call at `site` finds its target, itself or by a load
  /// just before it. Absent if it goes through anything else.
  static std::optional<std::uint32_t> offset_of_call(const binary::ElfFile& elf, LinkAddress site);

 private:
  struct Table {
    LinkAddress start{};
    std::vector<binary::CallGraph::Index> methods;
  };

  void read(LinkAddress address, std::span<const std::uint64_t> words,
            const binary::CallGraph& graph);

  std::vector<Method> methods_;
  std::vector<Table> tables_;
};

}  // namespace lbrsim::replay::infer
