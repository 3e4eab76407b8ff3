#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "binary/code/call_graph.hpp"
#include "binary/code/frame_size.hpp"
#include "replay/process/locations.hpp"
#include "replay/stitch/infer/code/method_tables.hpp"

namespace lbrsim::replay::infer {

/// A function as the call graph bounds it. Where there is no code to look at, each place is its
/// own.
enum class ProcedureId : std::uint32_t {};

/// What the binaries say about the places in a capture, across all of them.
class CodeFacts {
 public:
  static constexpr std::uint32_t unknown_size = ~std::uint32_t{0};

  struct Binary {
    Binary(binary::Module& scanned, const binary::UnwindTable& unwind);

    binary::Module* module;
    binary::CallGraph graph;
    binary::FrameSizes frame_sizes;
    /// By node; `no_procedure` until it is asked for.
    std::vector<ProcedureId> procedures;
    /// It holds the address of none of its functions, so that a missing one means nothing.
    bool shows_no_pointers = true;
    /// The functions that switch stacks, or that make a stack to switch to.
    std::vector<binary::CallGraph::Index> switchers;
    std::size_t pointer_call_count = 0;
    std::optional<std::vector<ProcedureId>> thread_roots;
    std::optional<MethodTables> methods;
  };

  struct Place {
    ProcedureId procedure{};
    /// From the stack pointer here up to the caller's; in a root, up to the stack's top.
    std::uint32_t frame_bytes = unknown_size;
    bool is_root = false;
    bool is_in_loader = false;
    bool is_examined = false;
  };

  /// A call that arrives at a function at once, or through tail calls and PLT stubs.
  struct Arrival {
    ProcedureId caller{};
    LinkAddress site{};
  };

  struct Callers {
    std::vector<Arrival> direct;
    /// Itself, and then the functions whose jumps lead to it.
    std::vector<ProcedureId> entrances;
    /// Code or data holds its address, or that of a function that jumps to it.
    bool is_pointed_at = false;
  };

  struct Call {
    LocationId site{};
    /// Absent if it goes through a pointer.
    std::optional<ProcedureId> target;
  };

  /// A call that can have made a function's frame. It is exact if no other can have.
  struct LeadingCall {
    LocationId site{};
    bool is_exact = false;
  };

  explicit CodeFacts(Locations& locations) : locations_(&locations) {}

  static bool is_generated(const binary::Module* module) {
    return module != nullptr && module->identity().kind == binary::ModuleIdentity::Kind::jit;
  }

  /// Scans those that are new, on two cores. Any other binary is scanned when it is first met.
  void scan(std::span<binary::Module* const> modules);
  /// Null if its code is not at hand.
  Binary* binary_of(binary::Module* module);

  Place at(LocationId location) {
    const std::size_t number = index(location);
    return number < places_.size() && places_[number].is_examined ? places_[number]
                                                                  : examine(location);
  }
  /// The same without the cost of the frame's size.
  ProcedureId procedure_at(LocationId location) {
    const std::size_t number = index(location);
    return number < procedures_at_.size() && procedures_at_[number] != no_procedure
               ? procedures_at_[number]
               : find_procedure(location);
  }
  ProcedureId procedure_for(Binary& binary, binary::CallGraph::Index node);
  LocationId locate(ProcedureId procedure, LinkAddress address);
  std::optional<binary::Instruction> instruction_at(LocationId location);

  /// Both are null for a place outside all known functions.
  Binary* binary_of(ProcedureId procedure) const { return procedures_[index(procedure)].binary; }
  const binary::CallGraph::Node* node_of(ProcedureId procedure) const;
  binary::Module* module_of(ProcedureId procedure) const {
    return procedures_[index(procedure)].module;
  }

  /// Whether a call to `called` can be running in `procedure`. If not, the ring's entry for that
  /// call is not the one that leads there.
  bool can_reach(ProcedureId called, ProcedureId procedure) {
    return called == procedure || can_jump(called, procedure);
  }
  /// Itself, and where its jumps lead as far as the code says. Sorted.
  std::span<const ProcedureId> jumps_from(ProcedureId procedure) {
    return reach_of(procedure).procedures;
  }
  /// Those of them that start a frame and make calls.
  std::vector<ProcedureId> frames_made_by(ProcedureId callee);
  /// It starts within another function's frame.
  bool is_cold_part(ProcedureId procedure);
  bool may_jump_anywhere(ProcedureId procedure) { return reach_of(procedure).is_open; }
  /// It leaves by a jump to an outer frame, as longjmp does.
  bool unwinds(ProcedureId procedure) { return reach_of(procedure).unwinds; }
  bool is_retpoline(ProcedureId procedure) const {
    return node_of(procedure) != nullptr && node_of(procedure)->is_retpoline;
  }
  /// It holds its binary's entry point.
  bool is_entry(ProcedureId procedure) const {
    return node_of(procedure)->range.contains(module_of(procedure)->code()->entry());
  }
  const Callers& callers_of(ProcedureId procedure);
  /// Whether nothing in the code rules out that a pointer leads to it.
  bool may_be_pointed_at(ProcedureId procedure);
  /// Where it stands itself in tables of methods.
  std::span<const MethodTables::Method> table_entries(ProcedureId procedure);
  /// The offsets in tables of methods by which a call can lead to it. Empty if it is in none.
  std::vector<std::uint32_t> method_offsets(ProcedureId procedure);
  /// Up to `most` calls through one of those offsets, in the functions that lie nearest to this
  /// one.
  std::vector<Arrival> method_calls_near(ProcedureId procedure,
                                         std::span<const std::uint32_t> offsets, std::size_t most);
  /// Absent unless the call at `site` goes through a table.
  std::optional<std::uint32_t> offset_of_call(LocationId site);
  /// Such as the part of `clone` that runs in the new thread.
  const std::vector<ProcedureId>& thread_roots_in(Binary& binary);
  /// Such a root starts a coroutine.
  bool starts_context(ProcedureId root);
  /// Whether a few direct calls lead from one to the other.
  bool calls_soon(ProcedureId caller, ProcedureId callee);
  bool is_only_caller(ProcedureId caller, ProcedureId callee);
  bool is_pointer_call(LocationId site);
  /// Absent if the call at `site` goes through a pointer, or is not at hand.
  std::optional<ProcedureId> target_of(LocationId site);
  /// Absent if no call ends at that return address.
  std::optional<LocationId> call_before(LocationId return_address);
  const std::vector<Call>& calls_in(ProcedureId procedure);
  /// One that names `callee` if there is such, or else one that may get there through a pointer.
  std::optional<LeadingCall> call_leading_to(ProcedureId callee, ProcedureId caller);
  void for_each_instruction(
      ProcedureId procedure,
      absl::FunctionRef<void(LinkAddress, const binary::Instruction&)> visit) const;
  std::vector<LinkAddress> constants_in(ProcedureId procedure) const;
  /// The functions whose addresses it computes.
  std::vector<ProcedureId> pointers_in(ProcedureId procedure);
  /// The methods in the tables whose addresses it computes, as a constructor does.
  std::vector<ProcedureId> methods_in(ProcedureId procedure);

 private:
  static constexpr ProcedureId no_procedure{~std::uint32_t{0}};

  struct Procedure {
    binary::Module* module = nullptr;
    Binary* binary = nullptr;
    binary::CallGraph::Index node = 0;
  };

  /// Where control can go from a procedure without another call.
  struct Reach {
    std::vector<ProcedureId> procedures;
    bool is_open = false;
    bool unwinds = false;
  };

  static bool is_loader(const binary::Module* module);
  ProcedureId find_procedure(LocationId location);
  Place examine(LocationId location);
  std::uint32_t frame_bytes_at(Binary& binary, ProcedureId procedure, LinkAddress address) const;
  void add(std::unique_ptr<Binary> scanned);
  template <typename Neighbours>
  std::vector<ProcedureId> closure(ProcedureId start, Neighbours neighbours);
  static const MethodTables& tables_of(Binary& binary);
  bool is_named_unwinder(Binary& binary, const binary::CallGraph::Node& node);
  const Reach& reach_of(ProcedureId procedure);
  bool can_jump(ProcedureId called, ProcedureId procedure);

  Locations* locations_;
  std::vector<Place> places_;               // by location
  std::vector<ProcedureId> procedures_at_;  // by location
  std::vector<std::unique_ptr<Binary>> binaries_;
  absl::flat_hash_map<binary::Module*, Binary*> binaries_by_module_;
  std::vector<Procedure> procedures_;
  absl::node_hash_map<ProcedureId, std::vector<Call>> calls_;
  // These change when another binary is met.
  absl::node_hash_map<ProcedureId, Reach> reaches_;
  absl::node_hash_map<ProcedureId, Callers> callers_;
  absl::flat_hash_map<std::pair<ProcedureId, ProcedureId>, bool> jumps_;
  absl::flat_hash_map<std::pair<ProcedureId, ProcedureId>, std::optional<LeadingCall>>
      leading_calls_;
};

}  // namespace lbrsim::replay::infer
