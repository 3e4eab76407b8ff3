#include "sim/machine/watchdog.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t max_stack_bytes = std::uint64_t{1} << 30U;
/// Far enough below 2^64 that no run of the interpreter can wrap the clock between two checks.
constexpr std::uint64_t max_clock = 1'000'000'000'000'000'000;
/// For each binary of a program that starts.
constexpr std::uint64_t steps_per_start = 100;
constexpr std::uint64_t copied_bytes_per_step = 64;

template <typename Item>
std::uint64_t bytes_held_by(const std::vector<Item>& items) {
  return items.capacity() * sizeof(Item);
}

std::uint64_t bytes_held_by(const Context& context) {
  return sizeof(context) + bytes_held_by(context.frames) + bytes_held_by(context.loops) +
         bytes_held_by(context.handlers) + bytes_held_by(context.interrupted) +
         bytes_held_by(context.frame_pointers);
}

}  // namespace

void Watchdog::note_start(const Task& task, Place place) {
  const std::uint64_t cost = steps_per_start * task.program->images.size() +
                             task.until_timer.size() + stack_bytes(task) / copied_bytes_per_step;
  chores_ += cost;
  starts_since_sample_ += cost;
  if (starts_since_sample_ <= limits::unsampled_steps) return;
  scenario_->fail(place,
                  "too many threads or programs start between two samples; sample more often, or "
                  "give them more 'work'");
}

void Watchdog::check(std::uint64_t steps, std::uint64_t clock) const {
  if (scenario_->sampling.period == 0 &&
      steps + chores_ - effort_at_sample_ > limits::unsampled_steps) {
    scenario_->fail({}, fmt::format("about {} steps ran without a sample; with 'period: manual' "
                                    "the program must reach a 'sample' step",
                                    with_separators(limits::unsampled_steps)));
  }
  if (clock > max_clock) {
    scenario_->fail({}, scenario_->sampling.period == 0
                            ? "the run passes the limit of 1e18 cycles; with 'period: manual' the "
                              "program must reach a 'sample' step"
                            : "the run passes the limit of 1e18 cycles; shorten its 'syscall' "
                              "steps, which 'kernel: false' leaves unsampled");
  }
}

std::uint64_t Watchdog::stack_bytes(const Task& task) {
  std::uint64_t bytes = bytes_held_by(task.running);
  for (const Context& context : task.resumers) bytes += bytes_held_by(context);
  for (const auto& [entry, context] : task.suspended) bytes += bytes_held_by(context);
  return bytes;
}

void Watchdog::check_stack_bytes(std::uint64_t bytes) const {
  if (bytes <= max_stack_bytes) return;
  scenario_->fail({}, fmt::format("the stacks of all threads and coroutines pass the limit of {} "
                                  "GiB; is a recursion unbounded, or a 'join' missing?",
                                  max_stack_bytes >> 30U));
}

}  // namespace lbrsim::sim
