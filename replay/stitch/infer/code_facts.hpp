#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <vector>

#include "binary/code/call_graph.hpp"
#include "binary/code/frame_size.hpp"
#include "replay/process/locations.hpp"

namespace lbrsim::replay {

/// A function as the call graph bounds it. Where there is no code to look at, each place is its
/// own.
enum class ProcedureId : std::uint32_t {};

/// What the binaries say about the places in a capture, across all of them.
class CodeFacts {
 public:
  struct Place {
    ProcedureId procedure{};
    /// From the stack pointer here up to the caller's; 0 if that is not known.
    std::uint32_t frame_bytes = 0;
    bool is_root = false;
    bool is_known = false;
  };

  struct Callers {
    /// Direct calls that arrive, at once or through tail calls and PLT stubs.
    std::vector<LocationId> sites;
    /// Whether a call through a pointer can arrive too.
    bool has_indirect = false;
  };

  explicit CodeFacts(Locations& locations) : locations_(&locations) {}

  Place at(LocationId location) {
    const std::size_t number = index(location);
    return number < places_.size() && places_[number].is_known ? places_[number]
                                                               : examine(location);
  }

  /// Whether a call to `target` can be running in `procedure`. If not, the ring's entry for that
  /// call is not the one that leads there.
  bool can_reach(LocationId target, ProcedureId procedure);
  /// Takes note of a call that a ring shows. Returns whether the call at `site` can arrive at
  /// functions that the code does not name.
  bool observe_call(LocationId site, LocationId target);
  const Callers& callers_of(ProcedureId procedure);
  /// Whether nothing in the code rules out that a pointer leads to it.
  bool may_be_pointed_at(ProcedureId procedure);
  /// Its calls through pointers, apart from those to imports, which the call graph follows.
  std::span<const LocationId> pointer_calls_in(ProcedureId procedure);
  /// Whether `observe_call` was told of it.
  bool was_observed(LocationId site) const { return is_indirect_.contains(site); }
  /// Whether the pointer call at `site` was seen to go to a function that jumps on to `procedure`.
  bool was_seen_to_reach(LocationId site, ProcedureId procedure);
  bool has_one_caller(ProcedureId procedure) {
    const Callers& callers = callers_of(procedure);
    return callers.sites.size() == 1 && !callers.has_indirect;
  }

 private:
  struct Binary {
    binary::Module* module;
    binary::CallGraph graph;
    binary::FrameSizes frame_sizes;
    /// It was seen to call, through a pointer, a function whose address it does not show.
    bool hides_pointers = false;
    /// It holds the address of none of its functions, so that a missing one means nothing.
    bool shows_no_pointers = false;
  };

  struct Node {
    Binary* binary = nullptr;
    binary::CallGraph::Index index = 0;

    const binary::CallGraph::Node& get() const { return binary->graph[index]; }
  };

  /// Where control can go from a procedure without another call.
  struct Reach {
    std::vector<ProcedureId> procedures;  // sorted
    bool is_open = false;
  };

  Place examine(LocationId location);
  Binary* binary_of(binary::Module* module);
  ProcedureId procedure_for(Node node);
  template <typename Neighbours>
  std::vector<ProcedureId> closure(ProcedureId start, Neighbours neighbours);
  const Reach& reach_of(ProcedureId procedure);

  Locations* locations_;
  std::vector<Place> places_;
  std::deque<Binary> binaries_;
  absl::flat_hash_map<binary::Module*, Binary*> binaries_by_module_;
  std::vector<Node> nodes_;  // by procedure
  absl::flat_hash_map<std::pair<Binary*, binary::CallGraph::Index>, ProcedureId> procedures_;
  // Both change when another binary is met.
  absl::flat_hash_map<ProcedureId, Reach> reaches_;
  absl::flat_hash_map<ProcedureId, Callers> callers_;
  absl::flat_hash_map<LocationId, bool> is_indirect_;
  absl::flat_hash_map<LocationId, ProcedureId> first_pointer_targets_;
  absl::flat_hash_map<ProcedureId, std::vector<LocationId>> pointer_calls_;
};

}  // namespace lbrsim::replay
