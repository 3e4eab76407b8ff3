// The part of Resolver that builds a sample's stack from its ring, its callchain or its copy.

#include <algorithm>
#include <limits>

#include "replay/process/sampled_frame.hpp"
#include "replay/resolver.hpp"
#include "replay/stitch/held_out.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

bool is_context_marker(std::uint64_t word) { return word >= PERF_CONTEXT_MAX; }

/// Whether the interrupt found the thread elsewhere than at the sample's ip, for all that is known.
bool has_moved_on(const perfdata::Sample& sample, std::size_t user_marker) {
  return !sample.in_kernel && (user_marker + 1 >= sample.callchain.size() ||
                               sample.callchain[user_marker + 1] != sample.ip);
}

/// The return addresses that follow the marker and the ip.
std::span<const std::uint64_t> frame_chain_of(const perfdata::Sample& sample,
                                              std::size_t user_marker) {
  return sample.callchain.subspan(std::min(sample.callchain.size(), user_marker + 2));
}

Origin origin_of(binary::UnwoundFrame::Kind kind) {
  using enum binary::UnwoundFrame::Kind;
  return kind == call || kind == return_address ? Origin::unwound : Origin::no_call;
}

}  // namespace

void Resolver::resolve(const perfdata::Sample& sample) {
  resolved_.sample = &sample;
  resolved_.event = &metadata_->events[sample.event];
  resolved_.is_anchor = traits_of(sample.event).is_anchor;
  resolved_.thread = &threads_.find(sample.pid, sample.tid);
  resolved_.leaf = frame_at(sample.ip, sample.in_kernel);
  CallStack& stack = resolved_.stack;
  stack.frames.clear();
  stack.outer_calls.clear();
  stack.kernel_frames = 0;
  resolved_.is_shortened = resolved_.is_held_out = false;

  // perf applies its limit to the callchain's words, but not to the frames from the LBR.
  const std::size_t limit =
      options_.max_stack.value_or(options_.imitate_perf ? perf_max_stack : unlimited);
  const auto searched = sample.callchain.first(
      std::min(sample.callchain.size(), options_.imitate_perf ? limit : unlimited));
  const auto user_marker = std::ranges::find(searched, PERF_CONTEXT_USER);
  // perf needs the marker. Without one, a sample in user space still has its ring to go by.
  const bool has_user_part =
      user_marker != searched.end() || (!options_.imitate_perf && !sample.in_kernel);
  const auto marker_place = static_cast<std::size_t>(user_marker - searched.begin());
  const bool has_ring = resolved_.event->has_lbr_call_stack() && has_user_part;
  if (!has_ring) modules_.check_files(sample, *resolved_.thread->process);
  if (has_ring) {
    add_lbr_stack(sample, user_marker == searched.end() ? 0 : marker_place);
  } else if (has_only_stack_copies(*resolved_.event)) {
    add_copied_stack(sample);
  } else if ((gathers_evidence_ || options_.held_out.calls) && marker_place + 1 < searched.size()) {
    add_chained_stack(sample, marker_place);
  } else {
    add_whole_callchain(sample.callchain, limit);
  }
  if (!(has_ring && options_.imitate_perf) &&
      stack.frames.size() + stack.outer_calls.size() > limit) {
    stack.frames.resize(std::min(stack.frames.size(), limit));
    stack.outer_calls.clear();
    resolved_.is_shortened = true;
  }
  if (stack.frames.empty() && !(options_.imitate_perf && resolved_.has_stack())) {
    stack.frames.push_back(resolved_.leaf);
    stack.kernel_frames = sample.in_kernel ? 1 : 0;
  }
  stack.kernel_frames = std::min(stack.kernel_frames, stack.frames.size());
}

void Resolver::add_callchain(std::span<const std::uint64_t> words, std::size_t max_frames) {
  CallStack& stack = resolved_.stack;
  bool in_kernel = false;
  bool is_first_of_context = true;
  for (const std::uint64_t word : words) {
    if (stack.frames.size() >= max_frames) break;
    if (is_context_marker(word)) {
      in_kernel = word != PERF_CONTEXT_USER;
      is_first_of_context = true;
      continue;
    }
    stack.frames.push_back(
        frame_at(word, in_kernel, !is_first_of_context && !options_.imitate_perf));
    if (in_kernel) stack.kernel_frames = stack.frames.size();
    is_first_of_context = false;
  }
}

void Resolver::add_whole_callchain(std::span<const std::uint64_t> words, std::size_t max_frames) {
  const auto gap = std::ranges::search(words, gap_words);
  add_callchain({words.begin(), gap.begin()}, max_frames);
  CallStack& stack = resolved_.stack;
  const std::span outer(gap.end(), words.end());
  if (!options_.settings.allows_gaps || stack.user_frames().empty() ||
      stack.frames.size() + outer.size() > max_frames)
    return;
  for (const std::uint64_t word : outer)
    stack.outer_calls.push_back(frame_at(word, false, !options_.imitate_perf));
}

RingSample Resolver::ring_of(const perfdata::Sample& sample, std::size_t user_marker) {
  RingSample ring{.thread = *resolved_.thread,
                  .time = sample.time,
                  .entries = sample.branches,
                  .ring_depth = traits_of(sample.event).ring_depth};
  if (resolved_.event->branch_option(PERF_SAMPLE_BRANCH_HW_INDEX) && !options_.withholds_hw_index)
    ring.hw_index = sample.hw_index;
  if (const auto value = sample.user_register(perfdata::UserRegister::sp);
      value && !options_.withholds_stack_pointer)
    ring.stack_pointer = Address{*value};
  if (options_.held_out.calls)
    resolved_.is_held_out = keep_inner_calls(ring, *options_.held_out.calls);
  ring.is_precise = sample.exact_ip && !sample.in_kernel;
  if (!options_.withholds_frame_chain) ring.frame_chain = frame_chain_of(sample, user_marker);
  if (sample.exact_ip && has_moved_on(sample, user_marker) &&
      user_marker + 1 < sample.callchain.size())
    ring.interrupted_ip = Address{sample.callchain[user_marker + 1]};
  if (!drops_sampled_call_ || !sample.exact_ip) return ring;
  // A PEBS record has the state after its instruction, so a sampled call is in the ring already.
  // Where no thread ever moves on, it has yet to run, and such an entry is a recursion's last
  // level.
  bool& is_late = event_traits_[sample.event].has_late_state;
  is_late = is_late || has_moved_on(sample, user_marker);
  if (!is_late || ring.entries.empty() || ring.entries.front().from != sample.ip) return ring;
  ring.entries = ring.entries.subspan(1);
  if (ring.hw_index && ring.ring_depth && *ring.hw_index < *ring.ring_depth)
    ring.hw_index = (*ring.hw_index == 0 ? *ring.ring_depth : *ring.hw_index) - 1;
  return ring;
}

void Resolver::add_lbr_stack(const perfdata::Sample& sample, std::size_t user_marker) {
  CallStack& stack = resolved_.stack;
  add_callchain(sample.callchain.first(user_marker), unlimited);
  // perf 6.1 takes the newest call's target for the leaf, even from an empty ring.
  std::uint64_t leaf = sample.first_target_slot;
  if (!options_.imitate_perf) {
    const bool ip_follows = sample.in_kernel && user_marker + 1 < sample.callchain.size();
    leaf = ip_follows ? sample.callchain[user_marker + 1] : sample.ip;
  }
  stack.kernel_frames = stack.frames.size();
  stack.frames.push_back(frame_at(leaf, false));
  MemoryMap& memory = resolved_.thread->memory();
  const RingSample ring = ring_of(sample, user_marker);
  stack.frames.resize(stack.frames.size() + ring.entries.size());
  std::ranges::transform(ring.entries, std::span(stack.frames).last(ring.entries.size()).begin(),
                         [&](const perfdata::Branch& entry) {
                           return Frame{Address{entry.from}, memory.locate(Address{entry.from}),
                                        Origin::lbr};
                         });
  modules_.check_files(sample, *resolved_.thread->process);
  stitch(ring);
}

void Resolver::add_chained_stack(const perfdata::Sample& sample, std::size_t user_marker) {
  const auto chain = frame_chain_of(sample, user_marker);
  // One with a gap has been stitched already.
  if (!std::ranges::search(chain, gap_words).empty()) {
    add_whole_callchain(sample.callchain, unlimited);
    return;
  }
  RingSample shown{
      .thread = *resolved_.thread, .source = StackSource::frame_pointers, .frame_chain = chain};
  if (options_.held_out.calls)
    resolved_.is_held_out = keep_inner_calls(shown, *options_.held_out.calls);
  add_callchain(sample.callchain.first(user_marker + 2 + shown.frame_chain.size()), unlimited);
  if (gathers_evidence_) stitch_from_interrupt(shown);
}

void Resolver::add_copied_stack(const perfdata::Sample& sample) {
  add_callchain(sample.callchain, unlimited);
  binary::StackCopy copy = sampled_stack(sample);
  if (options_.imitate_perf) {
    // perf never reads a copy's last word, and unwinds nothing of an empty one.
    if (copy.bytes.size() <= sizeof(Address)) return;
    copy.bytes = copy.bytes.first(copy.bytes.size() - sizeof(Address));
    copy.loses_popped_registers = true;
  }
  MemoryMap& memory = resolved_.thread->memory();
  const binary::FrameRegisters registers = sampled_registers(sample);
  unwinder_.unwind(registers, copy, memory.space(), unwound_);
  hold_out_of_copy();
  CallStack& stack = resolved_.stack;
  stack.kernel_frames = stack.frames.size();
  for (const binary::UnwoundFrame& frame : unwound_) {
    const bool is_return_address = frame.kind == binary::UnwoundFrame::Kind::return_address;
    stack.frames.push_back({frame.address, memory.locate(frame.address, is_return_address),
                            &frame == unwound_.data() ? Origin::callchain : origin_of(frame.kind)});
  }
  if (gathers_evidence_ && !unwound_.empty() &&
      !(resolved_.is_anchor && options_.withholds_anchors)) {
    stitch_from_interrupt(
        {.thread = *resolved_.thread,
         .source = StackSource::copy,
         .unwound = unwound_,
         .copy_bytes = resolved_.is_held_out
                           ? 0
                           : std::max(resolved_.event->attr.sample_stack_user,
                                      static_cast<std::uint32_t>(copy.bytes.size())),
         .is_anchor = resolved_.is_anchor,
         .copy = copy.bytes,
         .registers = &registers});
  }
  if (options_.shows_only_calls)
    std::erase_if(stack.frames, [](const Frame& frame) { return frame.origin == Origin::no_call; });
}

void Resolver::hold_out_of_copy() {
  const HeldOut& held_out = options_.held_out;
  const std::size_t recorded = unwound_.size();
  if (!resolved_.is_anchor && held_out.calls) {
    unwound_.resize(std::min<std::size_t>(recorded, *held_out.calls + 1));
  } else if (resolved_.is_anchor && held_out.anchors && anchor_count_++ % 2 == 1) {
    unwound_.resize(std::min(recorded, last_call_counts_[resolved_.thread->serial] + 1));
    resolved_.is_anchor = false;
  }
  resolved_.is_held_out = unwound_.size() < recorded;
}

void Resolver::stitch_from_interrupt(RingSample shown) {
  const perfdata::Sample& sample = *resolved_.sample;
  CallStack& stack = resolved_.stack;
  shown.time = sample.time;
  shown.is_precise = sample.exact_ip && !sample.in_kernel;
  if (const auto value = sample.user_register(perfdata::UserRegister::sp);
      value && traits_of(sample.event).shows_stack_pointer)
    shown.stack_pointer = Address{*value};
  Frame& leaf = stack.frames[stack.kernel_frames];
  if (shown.is_precise && leaf.address != resolved_.leaf.address)
    shown.interrupted_ip = std::exchange(leaf, resolved_.leaf).address;
  stitch(shown);
}

void Resolver::stitch(const RingSample& shown) {
  if (options_.held_out.anchors && !traits_of(resolved_.sample->event).is_anchor)
    last_call_counts_[shown.thread.serial] = resolved_.stack.calls().size();
  if (is_learning_) {
    stitcher_->learn(shown, resolved_.stack);
  } else {
    stitcher_->stitch(shown, resolved_.stack);
  }
}

}  // namespace lbrsim::replay
