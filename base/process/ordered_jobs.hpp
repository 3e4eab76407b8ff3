#pragma once

#include <cstdint>
#include <functional>

#include "base/progress.hpp"

namespace lbrsim {

/// Jobs 0, 1, 2 and so on, which are done on several threads and whose results are taken in order.
/// What comes of them is therefore what one thread would have made.
struct OrderedJobs {
  /// Takes a job's result, on the caller's thread. Returning false drops all later jobs.
  using Handover = std::function<bool()>;

  /// Whether there is a job of this number. After a no, it is not asked again.
  std::function<bool(std::uint64_t)> exists;
  /// It must call `heartbeat` often, which throws once the job is no longer wanted. What else it
  /// throws is thrown to the caller in the job's turn.
  std::function<Handover(std::uint64_t, const Progress& heartbeat)> work;
  /// Is called on the caller's thread many times a second, and cancels by throwing.
  std::function<void()> watch;

  /// No thread outlives this call.
  void run(unsigned threads) const;
};

}  // namespace lbrsim
