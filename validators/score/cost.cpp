#include "validators/score/cost.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "perfdata/io/descriptor.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::validators {
namespace {

Cost usage_so_far() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return {static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9,
          static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

[[noreturn]] void run_child(const std::function<void()>& job, const Descriptor& result) {
  try {
    const Cost before = usage_so_far();
    job();
    const Cost after = usage_so_far();
    const Cost cost{after.cpu_seconds - before.cpu_seconds, after.peak_bytes - before.peak_bytes};
    ::_exit(::write(result.number(), &cost, sizeof(cost)) == sizeof(cost) ? 0 : 1);
  } catch (...) {
    ::_exit(1);
  }
}

}  // namespace

Cost measure_cost(const std::function<void()>& job) {
  // Otherwise the child could use memory that was freed here without growing.
  ::malloc_trim(0);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw InputError::from_errno("cost", "make a pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const pid_t child = ::fork();
  if (child < 0) throw InputError::from_errno("cost", "start a process");
  if (child == 0) run_child(job, writing);
  writing = Descriptor();
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  Cost cost;
  if (::read(reading.number(), &cost, sizeof(cost)) != sizeof(cost)) {
    throw InputError("the process that measures a stitcher's cost did not finish");
  }
  return cost;
}

}  // namespace lbrsim::validators
