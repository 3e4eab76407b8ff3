#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/emulator/tool/truth/stack.hpp"

namespace lbrsim::sim::tool {

/// The stacks of a process that no thread is running. Any thread may resume one.
class SuspendedStacks {
 public:
  struct Entry {
    Stack stack;
    /// Tells this stay from an earlier one at the same address.
    Stack::Link link;
  };

  explicit SuspendedStacks(const StackEvidence& evidence) : evidence_(&evidence) {}

  Stack::Link add(Stack stack, Address stack_pointer);
  Stack take(Entry& entry);
  /// The stack that called `stack`, if it has not run since.
  Entry* caller_of(const Stack& stack);
  /// Directly or through others.
  bool is_caller_of(const Stack& stack, const Entry& other);
  /// A new stack starts at `base`, so one that started there earlier is over.
  void forget_at(Address base);

  /// The first that `accepts` takes, among the callers of `running` and then among the stacks that
  /// `stack_pointer` may point into.
  template <typename Accepts>
  Entry* find(const Stack& running, Address stack_pointer, const Accepts& accepts) {
    for (Entry* entry = caller_of(running); entry != nullptr; entry = caller_of(entry->stack)) {
      if (accepts(*entry)) return entry;
    }
    // A stack can lie within a frame of another, so the nearest is not always the one.
    constexpr unsigned most_tries = 8;
    auto next = by_stack_pointer_.upper_bound(stack_pointer + red_zone_bytes);
    for (unsigned tries = 0; tries < most_tries && next != by_stack_pointer_.begin(); ++tries) {
      if (accepts((--next)->second)) return &next->second;
    }
    return nullptr;
  }

 private:
  void forget_overwritten();

  const StackEvidence* evidence_;
  std::map<Address, Entry> by_stack_pointer_;
  std::uint64_t suspensions_ = 0;
  std::size_t size_after_forgetting_ = 0;
};

}  // namespace lbrsim::sim::tool
