#pragma once

#include <utility>
#include <vector>

#include "binary/code/call_graph.hpp"
#include "binary/code/skimmer.hpp"

namespace lbrsim::binary {

/// Reads a part of a binary for a graph that has its nodes. It writes to no node but its own, and
/// keeps what it finds out about others, so that several can run at once.
class CallGraph::Scan {
 public:
  /// Of an instruction, with its function.
  using Place = std::pair<Index, LinkAddress>;

  /// Its own nodes are those from `first` up to `end`.
  Scan(CallGraph& graph, const ElfFile& elf, Index first, Index end)
      : graph_(&graph), elf_(&elf), first_(first), runs_(end - first) {}

  void read_code();
  /// Looks for pointers in one of `parts` equal parts of each section.
  void read_data(std::size_t part, std::size_t parts);

  const std::vector<Index>& pointed_at() const { return pointed_at_; }
  const std::vector<Place>& pointer_calls() const { return pointer_calls_; }
  /// Each is a switch or a tail call.
  const std::vector<Place>& computed_jumps() const { return computed_jumps_; }

  /// `visit` takes the callee and the site, in the order of the code.
  template <typename Visit>
  void for_each_call(Visit visit) const {
    for (Index from = first_; const Runs& runs : runs_) {
      const LinkAddress start = graph_->ranges_[from++].start;
      for (std::size_t number = runs.calls_start; number < runs.calls_end; ++number) {
        const LinkAddress site = start + calls_[number].offset;
        visit(calls_[number].callee, site);
      }
    }
  }

  /// `visit` takes the two nodes, once for each pair, in the order of the code.
  template <typename Visit>
  void for_each_jump(Visit visit) const {
    for (Index from = first_; const Runs& runs : runs_) {
      for (std::size_t number = runs.jumps_start; number < runs.jumps_end; ++number)
        visit(from, jumps_[number]);
      ++from;
    }
  }

 private:
  struct Call {
    Index callee = 0;
    std::uint32_t offset = 0;  // in the caller
  };

  /// Where a function's calls and jumps are, since the functions are read in no particular order.
  struct Runs {
    std::size_t calls_start = 0;
    std::size_t calls_end = 0;
    std::size_t jumps_start = 0;
    std::size_t jumps_end = 0;
  };

  void read_function(Index index, std::span<const Skimmer::Note> notes);
  void add_branch(Index from, LinkAddress address, Skimmer::Shape branch, std::uint64_t operand);
  void note_address(std::uint64_t value);

  CallGraph* graph_;
  const ElfFile* elf_;
  Index first_;
  Skimmer skimmer_;
  std::vector<Runs> runs_;  // by node, from `first_` on
  std::vector<Call> calls_;
  std::vector<Index> jumps_;
  std::vector<Index> pointed_at_;
  std::vector<Place> pointer_calls_;
  std::vector<Place> computed_jumps_;
};

}  // namespace lbrsim::binary
