#pragma once

#include <map>
#include <vector>

#include "replay/trace/stack/frames.hpp"

namespace lbrsim::replay {

/// More possible stacks than this are cut down to the inner part that they share.
inline constexpr std::size_t max_possible_stacks = 32;

/// The coroutines that a thread has left, by the call that each of them waits in.
class SuspendedStacks {
 public:
  void add(Frames frames);
  /// Every stack that a return to `target` may resume, with that call still open. One alone is
  /// known to have been resumed, and is taken away.
  std::vector<Frames> resume(Address target);

 private:
  struct Waiting {
    Frames frames;
    /// Coroutines can have equal stacks. This is never less than their number.
    std::uint64_t count = 1;
  };

  std::map<Address, std::vector<Waiting>> by_site_;
};

}  // namespace lbrsim::replay
