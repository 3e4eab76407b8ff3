#pragma once

#include <optional>

#include "sim/machine/task.hpp"

namespace lbrsim::sim {

/// Carries out an operation on the frame pointer, or an alloca. Returns false for any other.
bool change_frame(const Op& op, Task& task, Random& random, const Scenario& scenario);

/// The bytes of a task's running stack. The machine stores none: they are worked out from its
/// frames when the kernel reads them. Return addresses, saved frame pointers and signal frames are
/// where the code has put them. All else looks like data, some of it like stale return addresses.
class StackMemory {
 public:
  explicit StackMemory(const Task& task) : program_(task.program), context_(&task.running) {}

  /// As the kernel walks it: it checks nothing but that the memory is there.
  std::vector<Address> frame_chain() const;
  /// From the stack pointer up to the stack's end, or `most_bytes` of that.
  std::vector<std::byte> copy(std::size_t most_bytes) const;

 private:
  Address end() const;
  std::uint64_t word_at(Address address) const;
  Address return_slot_of(const StackFrame& frame) const;
  std::optional<Address> return_address_at(Address address) const;
  std::optional<Address> interrupted_register_at(Address address) const;
  std::uint64_t data_at(Address address) const;

  const Program* program_;
  const Context* context_;
};

}  // namespace lbrsim::sim
