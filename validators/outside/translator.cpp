#include "validators/outside/translator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

/// How far from its expected position a false call is looked for in the truth.
constexpr std::size_t searched_calls = 256;

}  // namespace

Translator::Translator(const PrintedAnswers& answers, replay::Resolver& resolver,
                       SpellingHabits habits, bool knows_every_name)
    : answers_(&answers),
      resolver_(&resolver),
      locations_(&resolver.locations()),
      matcher_(answers, resolver, habits),
      names_(resolver.locations(), knows_every_name) {}

Grade Translator::translate(const PrintedAnswers::Answer& given,
                            const replay::ResolvedSample& sample, const replay::CallStack& truth) {
  using Kind = PrintedFrame::Kind;
  answers_->stacks().copy_frames(given.stack, printed_);
  matcher_.enter(*sample.thread);
  ring_ = sample.stack.calls();
  truth_ = &truth;
  answer_.frames.clear();
  answer_.outer_calls.clear();
  findings_so_far_ = {};
  naming_fault_.clear();

  const auto frame_of = [&](PrintedFrameId id) -> const PrintedFrame& { return (*answers_)[id]; };
  const auto leaf = std::ranges::find_if_not(printed_, &PrintedFrame::is_in_kernel, frame_of);
  const auto gap =
      std::ranges::find(printed_, Kind::gap, [&](PrintedFrameId id) { return frame_of(id).kind; });
  const bool has_kernel_frames_right = are_the_kernels({printed_.begin(), leaf}, *sample.sample);
  const bool names_calls =
      leaf < gap && std::any_of(
                        leaf + 1, printed_.end(),
                        [&](PrintedFrameId id) { return is_function_name(frame_of(id).symbol); });
  std::for_each(printed_.begin(), leaf, [&](PrintedFrameId id) { check_kernel_name(id); });
  if (leaf < gap) spelt_ring_ = ring_spelt_by({leaf + 1, gap});
  if (leaf < gap) add_leaf(*leaf, truth.frames.front(), *sample.sample);
  for (auto call = leaf; leaf < gap && ++call != printed_.end();) {
    if (call == gap) continue;
    const bool is_inner = call < gap;
    const auto to_root =
        std::min(static_cast<std::size_t>(printed_.end() - call), truth.calls().size());
    const replay::Frame frame =
        call_for(*call, is_inner ? answer_.calls().size() : truth.calls().size() - to_root,
                 is_inner, names_calls);
    (is_inner ? answer_.frames : answer_.outer_calls).push_back(frame);
  }

  Grade grade = judge(answer_, given.claims_complete, truth, *locations_);
  grade.has_false_kernel_frame = !has_kernel_frames_right;
  grade.has_wrong_name = findings_so_far_.has_wrong_name;
  grade.has_name = findings_so_far_.has_name;
  grade.lacks_name = findings_so_far_.lacks_name;
  grade.omits_leaf = findings_so_far_.omits_leaf;
  grade.is_undecided = grade.is_undecided || findings_so_far_.is_undecided;
  return grade;
}

/// The truth has no kernel frames, but the sample has. A tool gives all, the ip alone, or none.
bool Translator::are_the_kernels(Printed printed, const perfdata::Sample& sample) {
  if (printed.empty()) return true;
  const auto means = [&](PrintedFrameId id, std::uint64_t address) {
    const std::uint64_t value = (*answers_)[id].value;
    // Only an offset into the kernel's file is no kernel address.
    return (is_kernel_address(Address{value}) ? address - value
                                              : distance_within_page(address, value)) <= 1;
  };
  auto chain = sample.callchain;
  if (!chain.empty() && chain.front() == PERF_CONTEXT_KERNEL) chain = chain.subspan(1);
  chain = {chain.begin(), std::ranges::find(chain, PERF_CONTEXT_USER)};
  if (printed.size() == 1 && !chain.empty() && means(printed[0], chain[0])) return true;
  // A precise ip is earlier than the chain's start, and may stand before it or in its place.
  if (sample.in_kernel && means(printed[0], sample.ip)) {
    printed = printed.subspan(1);
    const bool is_before =
        !chain.empty() && chain[0] != sample.ip && printed.size() == chain.size();
    if (!is_before && !chain.empty()) chain = chain.subspan(1);
    if (printed.empty()) return true;
  }
  // A limit on the frames may end the whole stack within the kernel.
  if (&printed.back() == &printed_.back())
    chain = chain.first(std::min(chain.size(), printed.size()));
  return std::ranges::equal(printed, chain, means);
}

void Translator::check_kernel_name(PrintedFrameId printed) {
  const PrintedFrame& given = (*answers_)[printed];
  if (given.is_inlined || !is_function_name(given.symbol)) return;
  const auto is_wrong_at = [&](bool is_return_address) {
    const replay::LocationId location =
        resolver_->frame_at(given.value, true, is_return_address).location;
    return finding_for(printed, location) == NameChecker::Finding::wrong;
  };
  if (is_wrong_at(false) && is_wrong_at(true)) {
    note_naming_fault(
        findings_so_far_.has_wrong_name, given, given.symbol,
        locations_->function_at(resolver_->frame_at(given.value, true).location).name);
  }
}

/// Without its file's name, an offset can fit both a false entry and the true call in its position.
std::span<const replay::Frame> Translator::ring_spelt_by(Printed calls) {
  const auto spells = [&](std::span<const replay::Frame> known) {
    return std::ranges::equal(calls, known, [&](PrintedFrameId id, const replay::Frame& call) {
      return matcher_.is_call(id, call) != FrameMatcher::Match::no;
    });
  };
  const auto true_calls = truth_->calls();
  if (calls.size() > ring_.size() || calls.size() + 1 < ring_.size() ||
      spells(true_calls.first(std::min(calls.size(), true_calls.size())))) {
    return {};
  }
  return spells(ring_.last(calls.size())) ? ring_.last(calls.size())
                                          : std::span<const replay::Frame>();
}

void Translator::check_leaf_without_address(PrintedFrameId printed, const replay::Frame& truth,
                                            const perfdata::Sample& sample) {
  const bool has_name = is_function_name((*answers_)[printed].symbol);
  findings_so_far_.omits_leaf = !has_name && printed == printed_.front();
  // For a sample in the kernel the name may be that of its ip, or of the leaf below.
  const bool may_mean_kernel =
      sample.in_kernel &&
      (!has_name || finding_for(printed, resolver_->frame_at(sample.ip, true).location) !=
                        NameChecker::Finding::wrong);
  if (!may_mean_kernel) check_names(printed, truth, false);
}

void Translator::add_leaf(PrintedFrameId printed, const replay::Frame& truth,
                          const perfdata::Sample& sample) {
  if ((*answers_)[printed].kind == PrintedFrame::Kind::sampled_leaf) {
    answer_.frames.push_back(truth);
    check_leaf_without_address(printed, truth, sample);
  } else if (const auto leaf = matcher_.within_function(printed, truth, false)) {
    answer_.frames.push_back(*leaf);
    check_names(printed, *leaf, false);
  } else {
    answer_.frames.push_back(matcher_.locate(printed, truth, false));
  }
}

replay::Frame Translator::call_for(PrintedFrameId printed, std::size_t expected, bool is_inner,
                                   bool expects_name) {
  const PrintedFrame& given = (*answers_)[printed];
  const auto true_calls = truth_->calls();
  const replay::Frame& near = truth_->frames[std::min(expected + 1, true_calls.size())];
  const bool is_guess =
      given.kind == PrintedFrame::Kind::guessed_site || matcher_.stands_for_function(printed, near);
  const bool is_of_ring = is_inner && !is_guess && !spelt_ring_.empty();
  const bool may_be_right = expected < true_calls.size() &&
                            (!is_of_ring || spelt_ring_[expected].address == near.address);
  const bool is_right =
      may_be_right && (is_guess ? matcher_.within_function(printed, near, true).has_value()
                                : is_call(printed, near));
  // Only a right frame's name matters: a stale entry may be of code that is gone.
  if (is_right) check_names(printed, near, expects_name);
  replay::Frame frame = is_of_ring ? spelt_ring_[expected] : near;
  if (!is_right && !is_of_ring) {
    const auto known = known_call(printed, expected);
    frame = known ? *known : matcher_.locate(printed, near, true);
  }
  frame.exact_site = !is_guess || only_omits_zero_offset(printed, frame);
  frame.confidence = given.confidence.value_or(0);

  // A tool may leave out an entry that is the sampled call itself.
  const std::size_t skipped =
      !ring_.empty() && ring_.front().address == truth_->frames.front().address ? 1 : 0;
  const auto is_entry = [&](std::size_t position) {
    return position < ring_.size() && ring_[position].address == frame.address;
  };
  if (is_inner && (is_entry(expected) || is_entry(expected + skipped))) {
    frame.origin = replay::Origin::lbr;
  } else {
    frame.origin = given.confidence ? replay::Origin::inferred : replay::Origin::stitched;
  }
  return frame;
}

bool Translator::only_omits_zero_offset(PrintedFrameId printed, const replay::Frame& call) {
  return (*answers_)[printed].lacks_offset &&
         locations_->describe(call.location).symbol_offset == 0 &&
         matcher_.is_call(printed, call) == FrameMatcher::Match::yes;
}

bool Translator::is_call(PrintedFrameId printed, const replay::Frame& call) {
  const FrameMatcher::Match match = matcher_.is_call(printed, call);
  if (match == FrameMatcher::Match::undecided) findings_so_far_.is_undecided = true;
  return match != FrameMatcher::Match::no;
}

std::optional<replay::Frame> Translator::known_call(PrintedFrameId printed, std::size_t expected) {
  const auto is_meant = [&](const replay::Frame& call) {
    return matcher_.is_call(printed, call) != FrameMatcher::Match::no;
  };
  if (expected < ring_.size() && is_meant(ring_[expected])) return ring_[expected];
  auto nearby = truth_->calls();
  nearby = nearby.first(std::min(nearby.size(), expected + searched_calls));
  nearby = nearby.last(std::min(nearby.size(), 2 * searched_calls));
  for (const auto calls : {ring_, nearby}) {
    if (const auto found = std::ranges::find_if(calls, is_meant); found != calls.end())
      return *found;
  }
  return std::nullopt;
}

NameChecker::Finding Translator::finding_for(PrintedFrameId printed, replay::LocationId location) {
  const auto [entry, is_new] = findings_.try_emplace({printed, location});
  if (is_new) entry->second = names_.check((*answers_)[printed].symbol, location);
  return entry->second;
}

void Translator::note_naming_fault(bool& flag, const PrintedFrame& given, std::string_view said,
                                   const std::string& truth) {
  if (!findings_so_far_.has_wrong_name && !flag) {
    const bool has_address = given.kind != PrintedFrame::Kind::sampled_leaf;
    naming_fault_ =
        fmt::format("It has '{}' for {}, which is in {}.", printable(said),
                    has_address ? fmt::format("{:#x}", given.value) : "the leaf", truth);
  }
  flag = true;
}

void Translator::check_names(PrintedFrameId printed, const replay::Frame& frame,
                             bool expects_name) {
  using Finding = NameChecker::Finding;
  const PrintedFrame& given = (*answers_)[printed];
  switch (matcher_.module_fit(printed, (*locations_)[frame.location].module)) {
    case FrameMatcher::ModuleFit::another:
      note_naming_fault(findings_so_far_.has_wrong_name, given, given.module,
                        locations_->module_path(frame.location));
      break;
    case FrameMatcher::ModuleFit::unknown: findings_so_far_.is_undecided = true; break;
    case FrameMatcher::ModuleFit::fits: break;
  }
  if (given.is_inlined || (given.symbol.empty() && !expects_name)) return;
  const replay::Function& function = locations_->function_at(frame.location);
  if (!is_function_name(given.symbol)) {
    if (function.has_symbol && !function.name.ends_with("@plt"))
      note_naming_fault(findings_so_far_.lacks_name, given, given.symbol, function.name);
    return;
  }
  findings_so_far_.has_name = true;
  const Finding finding = finding_for(printed, frame.location);
  if (finding == Finding::undecided) findings_so_far_.is_undecided = true;
  if (finding == Finding::wrong)
    note_naming_fault(findings_so_far_.has_wrong_name, given, given.symbol, function.name);
}

}  // namespace lbrsim::validators
