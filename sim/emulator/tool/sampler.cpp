#include "sim/emulator/tool/sampler.hpp"

#include <linux/perf_event.h>

#include <ranges>

#include "sim/emulator/tool/memory.hpp"

namespace lbrsim::sim::tool {
namespace {

/// As the kernel walks it: it checks nothing but that the memory is there.
std::vector<Address> frame_chain_from(Address frame) {
  constexpr std::size_t record_bytes = 2 * sizeof(Address);
  std::vector<Address> chain;
  chain.reserve(PERF_MAX_STACK_DEPTH);
  for (; chain.size() < PERF_MAX_STACK_DEPTH - 1 &&
         readable_bytes(frame, record_bytes).size() == record_bytes;
       frame = read_word(frame))
    chain.push_back(read_word(frame + sizeof(Address)));
  return chain;
}

}  // namespace

void Sampler::Draft::start(const Stop& stop, ShadowStack& stack) {
  facts.clear();
  doubt = stack.vouch(stop.registers[Register::sp], stop.returning_slot, stop.is_stack_as_it_was,
                      sites);
  std::ranges::reverse(sites);
}

void Sampler::Draft::add_moment(const Stop& stop, const Lbr& ring) {
  add(payload_of(MomentMessage{stop.ip, stop.registers[Register::sp], ring.top(),
                               stop.recent_branches.size()}));
  add(std::as_bytes(ring.slots()));
  add(std::as_bytes(stop.recent_branches));
}

void Sampler::Draft::add_interrupt(const Stop& stop, const std::vector<Address>& chain,
                                   std::size_t copy_bytes) {
  const Payload copy = readable_bytes(stop.registers[Register::sp], copy_bytes);
  InterruptMessage message{.chain_words = chain.size(), .stack_bytes = copy.size()};
  std::ranges::transform(stop.registers.values, message.registers.begin(), raw<Address>);
  add(payload_of(message));
  add(std::as_bytes(std::span(chain)));
  add(copy);
}

Sampler::Sampler(const Handover& handover, std::uint64_t seed, Sender& sender,
                 const CallSites& sites)
    : sampling_(&handover.sampling),
      copy_bytes_(handover.copy_bytes),
      sender_(&sender),
      sites_(&sites),
      random_(seed, "sampling"),
      skid_random_(seed, "skid"),
      anchor_random_(seed, "anchors") {
  start_period();
  if (sampling_->anchor_every != 0) next_anchor_ = sampling_->draw_anchor_period(anchor_random_);
}

// The counter does not overflow again before its interrupt has come.
void Sampler::start_period() {
  last_overflow_ = overflow_;
  phase_ = Phase::before;
  const std::uint64_t period = sampling_->draw_period(random_);
  if (sampling_->counts_branches) {
    last_sampled_branch_ = sampled_branch_;
    sampled_branch_ = std::max(sampled_branch_ + period, branches_ + 1);
    next_moment_ = ~std::uint64_t{0};
  } else {
    next_moment_ = overflow_ = std::max(overflow_ + period, next_moment_ + 1);
  }
}

// A true chain that is in doubt is left out.
std::vector<Address> Sampler::chain_at(const Stop& stop, ShadowStack& stack) const {
  if (!sampling_->has_frame_chain()) return {};
  if (!sampling_->true_callchain) return frame_chain_from(stop.registers[Register::bp]);
  Draft truth;
  truth.start(stop, stack);
  std::vector<Address> chain;
  if (truth.doubt != Doubt::none) return chain;
  for (const Address site : std::views::reverse(truth.sites)) {
    const std::optional<Address> return_address = sites_->return_address_of(site);
    if (!return_address || chain.size() == PERF_MAX_STACK_DEPTH) break;
    chain.push_back(*return_address);
  }
  return chain;
}

void Sampler::start_anew() {
  if (phase_ != Phase::before) start_period();
  sent_sites_.clear();
  other_ring_.reset();
}

void Sampler::stop(const Stop& stop, ThreadId thread, Lbr& ring, ShadowStack& stack) {
  if (next_moment_ <= next_anchor_) {
    advance_sample(stop, thread, ring, stack);
    return;
  }
  Draft anchor;
  anchor.start(stop, stack);
  anchor.add_moment(stop, ring);
  anchor.add_interrupt(stop, {}, sampling_->anchor_bytes);
  send(MessageKind::anchor, thread, anchor);
  next_anchor_ += sampling_->draw_anchor_period(anchor_random_);
}

void Sampler::advance_sample(const Stop& stop, ThreadId thread, Lbr& ring, ShadowStack& stack) {
  const Sampling& sampling = *sampling_;
  if (phase_ == Phase::before) sample_.start(stop, stack);
  sample_.add_moment(stop, ring);
  if (sampling.pebs_timing && phase_ != Phase::interrupt) {
    next_moment_ = overflow_ + (phase_ == Phase::before ? 1 : sampling.draw_skid(skid_random_));
    phase_ = phase_ == Phase::before ? Phase::after : Phase::interrupt;
    return;
  }
  sample_.add_interrupt(stop, chain_at(stop, stack), copy_bytes_);
  send(MessageKind::sample, thread, sample_);
  start_period();
  ++sample_count_;
  if (sampling.cpu_after(sample_count_) == sampling.cpu_after(sample_count_ - 1)) return;
  if (!other_ring_) {
    other_ring_ = std::make_unique<Lbr>(ring);
    other_ring_->reset(0, 0);
  }
  std::swap(ring, *other_ring_);
}

// Of the truth, only what has changed since the last one.
void Sampler::send(MessageKind kind, ThreadId thread, const Draft& draft) {
  SampleMessage message{.cpu = sampling_->cpu_after(sample_count_),
                        .doubt = draft.doubt,
                        .instructions = overflow_ - last_overflow_};
  message.period =
      sampling_->counts_branches ? sampled_branch_ - last_sampled_branch_ : message.instructions;
  std::span<const Address> added;
  if (draft.doubt == Doubt::none) {
    added = {std::ranges::mismatch(draft.sites, sent_sites_).in1, draft.sites.end()};
    message.kept_sites = draft.sites.size() - added.size();
    message.added_sites = added.size();
    sent_sites_.resize(message.kept_sites);
    sent_sites_.insert(sent_sites_.end(), added.begin(), added.end());
  }
  Draft head;
  head.add(payload_of(message));
  head.add(std::as_bytes(added));
  sender_->send(kind, thread, head.facts, draft.facts);
}

}  // namespace lbrsim::sim::tool
