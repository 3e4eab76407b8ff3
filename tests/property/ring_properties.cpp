#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "replay/capture/replay.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "tests/property/for_all.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::test {
namespace {

/// Every return matches a call, and nothing resets the ring or delays its reading.
constexpr Features plain_features{
    Feature::recursion,    Feature::pointer_calls,     Feature::tail_calls, Feature::libraries,
    Feature::system_calls, Feature::zero_length_calls, Feature::threads,    Feature::pipe};

struct RingAndTruth {
  std::uint32_t tid = 0;
  std::uint64_t hw_index = 0;
  std::vector<Address> ring;
  std::vector<Address> truth;
};

/// Straight from the two files, without the resolver. Fails unless each ring is an inner part of
/// its true stack.
std::vector<RingAndTruth> inner_rings(const GeneratedProgram& program) {
  const GeneratedCase generated(program);
  const validators::Case scored(generated.folder());
  std::vector<RingAndTruth> samples;
  for (const KeptSample& kept : read_samples(generated.capture())) {
    RingAndTruth sample{kept.sample.tid, kept.sample.hw_index};
    for (const perfdata::Branch& entry : kept.branches) sample.ring.push_back(Address{entry.from});
    const sim::TrueSample* truth = scored.truth.find(kept.sample.tid, kept.sample.time);
    REQUIRE_THAT(truth != nullptr, fmt::format("sample {} has no truth", samples.size()));
    scored.truth.copy_sites(truth->stack, sample.truth);
    const auto differs = std::ranges::mismatch(sample.ring, sample.truth).in1;
    REQUIRE_THAT(differs == sample.ring.end(),
                 fmt::format("in sample {}, entry {} of {} is not in the true stack of {} calls",
                             samples.size(), differs - sample.ring.begin(), sample.ring.size(),
                             sample.truth.size()));
    samples.push_back(std::move(sample));
  }
  return samples;
}

/// So that no overflow can hide between two samples.
GeneratedProgram sampled_at_every_instruction(GeneratedProgram program) {
  program.settings.period = 1;
  program.settings.samples *= 8;
  for (sim::GeneratedFunction& function : program.functions) {
    for_each_step(function.steps, [](sim::GeneratedStep& step) {
      using enum sim::GeneratedStep::Kind;
      if (step.kind == work || step.kind == syscall) step.amount = {1, 1};
    });
  }
  return program;
}

validators::Tally classes_by_definition(const validators::Case& scored,
                                        const replay::ResolverOptions& options) {
  validators::Tally tally;
  replay::Replay replay(scored.capture, validators::with_gaps(options));
  std::vector<Address> truth;
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (sample->is_anchor) continue;
    scored.truth.copy_sites(scored.truth.find(sample->sample->tid, sample->sample->time)->stack,
                            truth);
    const replay::CallStack& answer = sample->stack;
    replay::Locations& locations = replay.locations();
    const auto is_true = [&](const replay::Frame& call, Address site) {
      return call.exact_site ? call.address == site
                             : locations.describe(call.location).function ==
                                   locations.describe(replay.resolver().locate(site)).function;
    };
    const std::span sites(truth);
    const std::size_t inner = answer.calls().size();
    const bool is_right =
        inner + answer.outer_calls.size() <= sites.size() &&
        std::ranges::equal(answer.calls(), sites.first(inner), is_true) &&
        std::ranges::equal(answer.outer_calls, sites.last(answer.outer_calls.size()), is_true);
    const bool is_whole = inner == sites.size();
    if (!is_right || (!is_whole && !answer.has_gap() && locations.reaches_root(answer))) {
      ++tally.wrong;
    } else {
      const bool has_sites = std::ranges::all_of(answer.calls(), &replay::Frame::exact_site);
      ++(is_whole && has_sites ? tally.exact : tally.truncated);
    }
  }
  return tally;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ring_properties)

BOOST_AUTO_TEST_CASE(with_plain_calls_the_ring_is_an_inner_part_of_the_true_stack) {
  Features features = plain_features;
  for (const Feature more : {Feature::lost_samples, Feature::frame_pointers, Feature::allocas,
                             Feature::packed_threads, Feature::anchors, Feature::ring_depths})
    features.add(more);
  std::size_t cut_stacks = 0;
  for_all_programs(100, features, [&](const GeneratedProgram& program) {
    for (const RingAndTruth& sample : inner_rings(program))
      cut_stacks += sample.ring.size() < sample.truth.size() ? 1U : 0U;
  });
  BOOST_TEST(cut_stacks > 0U);
}

// A call into a full ring loses the outermost call, until the stack has unwound past it.
BOOST_AUTO_TEST_CASE(the_ring_is_exact_until_it_overflows_and_then_lacks_only_what_fell_out) {
  std::size_t cut_stacks = 0;
  for_all_programs(40, plain_features, [&](const GeneratedProgram& program) {
    const std::size_t slots = sim::cpu_model(program.settings.cpu).depth;
    std::map<std::uint32_t, std::size_t> lost_calls;
    for (const RingAndTruth& sample : inner_rings(sampled_at_every_instruction(program))) {
      const std::size_t depth = sample.truth.size();
      std::size_t& lost = lost_calls[sample.tid];
      lost = std::clamp(lost, depth - std::min(depth, slots), depth);
      REQUIRE_THAT(sample.ring.size() == depth - lost,
                   fmt::format("sampled at every instruction, a ring has {} entries for {} calls "
                               "of which {} fell out",
                               sample.ring.size(), depth, lost));
      cut_stacks += lost > 0 ? 1U : 0U;
    }
  });
  BOOST_TEST(cut_stacks > 0U);
}

BOOST_AUTO_TEST_CASE(the_top_slot_follows_the_depth_of_the_stack) {
  // Another thread would start from whichever slot its core was left at.
  for_all_programs(
      40, plain_features.without({Feature::threads}), [](const GeneratedProgram& program) {
        const sim::CpuModel& cpu = sim::cpu_model(program.settings.cpu);
        if (cpu.design != sim::CpuModel::Design::ring) return;
        for (const RingAndTruth& sample : inner_rings(program)) {
          REQUIRE_THAT(
              sample.hw_index == (program.settings.first_slot + sample.truth.size()) % cpu.depth,
              fmt::format("hw_idx is {} under {} calls", sample.hw_index, sample.truth.size()));
        }
      });
}

BOOST_AUTO_TEST_CASE(every_sample_is_in_exactly_one_class) {
  validators::Tally seen;
  for_all_programs(50, Features::all(), [&](const GeneratedProgram& program) {
    const GeneratedCase generated(program);
    const validators::Case scored(generated.folder());
    for (const std::string_view stitcher : replay::stitcher_names()) {
      const replay::ResolverOptions options{.stitcher = std::string(stitcher)};
      const validators::Score score = validators::score_stitcher(scored, options);
      const validators::Tally& tally = score.tally;
      std::uint64_t in_bands = 0;
      for (const validators::DepthBand& band : score.by_depth) in_bands += band.tally.samples();
      REQUIRE_THAT(tally.exact + tally.truncated + tally.wrong == generated.samples() &&
                       score.samples == generated.samples() && in_bands == generated.samples() &&
                       score.unscored == 0 && score.wrong_in_lbr <= tally.wrong,
                   fmt::format("of {} samples, '{}' counts {} exact, {} truncated, {} wrong, {} "
                               "unscored, and {} by depth",
                               generated.samples(), stitcher, tally.exact, tally.truncated,
                               tally.wrong, score.unscored, in_bands));
      const validators::Tally defined = classes_by_definition(scored, options);
      REQUIRE_THAT(tally.exact == defined.exact && tally.wrong == defined.wrong,
                   fmt::format("'{}' counts {} exact and {} wrong, where there are {} and {}",
                               stitcher, tally.exact, tally.wrong, defined.exact, defined.wrong));
      seen = {seen.exact + tally.exact, seen.truncated + tally.truncated, seen.wrong + tally.wrong};
    }
  });
  BOOST_TEST((seen.exact > 0 && seen.truncated > 0 && seen.wrong > 0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
