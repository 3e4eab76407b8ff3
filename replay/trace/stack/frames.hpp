#pragma once

#include <vector>

#include "replay/trace/stack/thread_stack.hpp"

namespace lbrsim::replay {

/// One stack that a thread may be on: its open calls, and what else decides where a branch lands.
class Frames {
 public:
  enum class Kind : std::uint8_t {
    call,
    /// A call into the middle of its own function, as in a retpoline, which no return will match.
    inner_call,
    /// Where a signal came. Its handler's frames extend the interrupted stack.
    signal,
    /// A call of setjmp, kept for as long as the frame that made it.
    jump_buffer,
  };

  struct Entry : OpenCall {
    Kind kind = Kind::call;
    /// It, or a call outside it, leads to a function that unwinds.
    bool is_unwinding = false;
    // Of the stack up to and including this entry.
    std::uint32_t call_count = 0;
    std::uint32_t buffer_count = 0;
    std::uint64_t hash = 0;

    bool is_call() const { return kind == Kind::call || kind == Kind::inner_call; }
  };

  void push(const OpenCall& call, Kind kind, bool unwinds = false);
  /// Removes the running function's frame.
  void pop() { entries_.resize(own_size() - 1); }
  void keep_outer(std::size_t size) { entries_.resize(size); }
  /// A copy of the outer `size` entries, and one of the inner ones that `other` shares.
  Frames outer(std::size_t size) const;
  Frames shared_with(const Frames& other) const;

  /// The entry that made the running function's frame; null if that is not known.
  const Entry* innermost() const { return own_size() == 0 ? nullptr : &entries_[own_size() - 1]; }
  /// The number of entries up to that one.
  std::size_t own_size() const;
  const std::vector<Entry>& entries() const { return entries_; }
  std::size_t depth() const { return entries_.empty() ? 0 : entries_.back().call_count; }
  /// Stands for the outer `size` entries.
  std::uint64_t hash_of(std::size_t size) const { return size == 0 ? 0 : entries_[size - 1].hash; }
  std::uint64_t hash() const { return hash_of(entries_.size()); }

  /// Removes everything from the innermost call that returns to `target`, if there is one.
  bool return_past_frames(Address target);
  /// The sizes that the stack can have after a jump to `landing` in an outer frame, the likeliest
  /// first. Unless `is_exact`, only the landing's function is known.
  std::vector<std::size_t> sizes_after_unwinding(const TracePoint& landing, bool is_exact) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace lbrsim::replay
