#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>

#include "replay/process/location_cache.hpp"
#include "replay/process/memory_map.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

struct TracedInstruction {
  TracePlace place;
  std::uint8_t length = 0;                // 0 if the code is not at hand
  BranchType type = BranchType::unknown;  // unknown if it does not branch
  /// From the instruction to the target that it names.
  std::optional<std::uint64_t> distance;
};

/// The instructions of a capture's binaries. Each is decoded and named once.
class TracedCode {
 public:
  explicit TracedCode(Locations& locations) : locations_(&locations) {}

  const TracedInstruction& operator[](LocationId id) {
    return instructions_.get(id, [&] { return describe(id); });
  }

 private:
  struct FunctionFacts {
    std::uint32_t number = 0;
    StackRole role = StackRole::plain;
    std::optional<LinkAddress> stack_switch;
  };

  TracedInstruction describe(LocationId id);
  FunctionFacts facts_of(const Function& function, LinkRange range);

  Locations* locations_;
  LocationCache<TracedInstruction> instructions_;
  std::map<const binary::Module*, std::string> module_paths_;
  absl::flat_hash_map<const Function*, FunctionFacts> functions_;
  absl::flat_hash_map<std::pair<const binary::Module*, std::string_view>, std::uint32_t> numbers_;
};

/// Those instructions, at the addresses where one thread sees them.
class ThreadCode {
 public:
  ThreadCode(TracedCode& code, MemoryMap& memory) : code_(&code), memory_(&memory) {}

  const TracedInstruction& instruction_at(Address address) {
    return (*code_)[memory_->locate(address)];
  }
  LocationId locate(Address address) { return memory_->locate(address); }
  TracePoint point_at(Address address) { return {address, &instruction_at(address).place}; }

 private:
  TracedCode* code_;
  MemoryMap* memory_;
};

/// Why `point` cannot be decoded, as the reason for a gap.
std::string missing_code_at(const TracePoint& point);

}  // namespace lbrsim::replay
