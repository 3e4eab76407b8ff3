#include "validators/score/cost.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <ctime>

#include "base/errors.hpp"
#include "base/files/bytes.hpp"
#include "base/process/workers.hpp"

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

}  // namespace

Cost measure_cost(const std::function<void()>& job) {
  // Otherwise the child could use memory that was freed here without growing.
  ::malloc_trim(0);
  const auto measure = [&](std::uint64_t /*number*/) {
    const Cost before = usage_so_far();
    job();
    const Cost after = usage_so_far();
    const Cost cost{after.cpu_seconds - before.cpu_seconds, after.peak_bytes - before.peak_bytes};
    return std::string(text_of(bytes_of_value(cost)));
  };
  Cost result;
  run_in_processes({0}, 1, measure, [&](std::uint64_t /*number*/, const JobOutcome& outcome) {
    if (!outcome.succeeded) throw InputError("cannot measure the cost: " + outcome.text);
    result = ByteReader(bytes_of(outcome.text), "a worker", 0, "result").read<Cost>();
  });
  return result;
}

}  // namespace lbrsim::validators
