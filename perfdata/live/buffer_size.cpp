#include "perfdata/live/buffer_size.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "perfdata/live/sampler.hpp"

namespace lbrsim::perfdata {
namespace {

/// A sample takes all the room of its stack copy, up to 64 KiB, however short the stack is.
std::size_t suitable_buffer_bytes(const Event& event) {
  constexpr std::size_t for_every_sample = 16U << 20U;
  constexpr std::size_t for_anchors = 2U << 20U;
  if (!event.samples(PERF_SAMPLE_STACK_USER)) return Sampler::plain_buffer_bytes;
  return is_anchor(event) ? for_anchors : for_every_sample;
}

}  // namespace

std::size_t default_buffer_bytes(const EventPlan& plan) {
  std::size_t suitable = 0;
  for (const Event& event : plan.metadata.events)
    suitable = std::max(suitable, suitable_buffer_bytes(event));
  std::set<int> cpus;
  for (const std::vector<int>& some : plan.cpus) cpus.insert(some.begin(), some.end());
  // Each buffer has a page of its own in front.
  constexpr std::size_t header_bytes = 4096;
  const std::size_t share = most_locked_bytes / std::max<std::size_t>(cpus.size(), 1);
  return std::min(suitable, std::bit_floor(share - std::min(share, header_bytes)));
}

}  // namespace lbrsim::perfdata
