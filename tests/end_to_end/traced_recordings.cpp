#include <map>
#include <set>

#include "base/files/installation.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/traced.hpp"
#include "validators/referee/perf_release.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

constexpr unsigned push_frame_pointer = 0x55;
constexpr unsigned pop_frame_pointer = 0x5d;
constexpr unsigned direct_call = 0xe8;
constexpr unsigned plain_return = 0xc3;

/// After an epilogue's pop, GCC's unwind rules still point to the slot, which a copy does not hold.
constexpr int least_unwound_percent = 95;

/// A sample in one of our own programs.
struct SampledInstruction {
  std::uint64_t ip = 0;
  unsigned opcode = 0;
  std::string function;
  std::uint64_t stack_pointer = 0;
  std::vector<perfdata::Branch> ring;
  std::size_t true_depth = 0;
};

struct TracedRecordingFixture : TraceFixture {
  std::string tricks = companion_path("process_tricks");

  std::vector<SampledInstruction> instructions_of(const Words& flags, const Words& command) const {
    output_of(trace(flags, command));
    const validators::Case scored(folder / "case");
    replay::Replay replay(scored.capture, {});
    validators::TrueStacks truths(scored.truth, replay.resolver());
    std::vector<SampledInstruction> found;
    while (const auto* resolved = replay.next()) {
      const replay::CallStack* truth = truths.of(*resolved);
      const auto leaf = resolved->leaf.location;
      if (truth == nullptr || !replay.locations().module_path(leaf).ends_with("_tricks")) continue;
      const replay::Location& place = replay.locations()[leaf];
      const perfdata::Sample& sample = *resolved->sample;
      found.push_back({sample.ip,
                       place.module->code()->content()[raw(place.offset)],
                       replay.locations().function_at(leaf).name,
                       sample.user_register(perfdata::UserRegister::sp).value_or(0),
                       {sample.branches.begin(), sample.branches.end()},
                       truth->calls().size()});
    }
    return found;
  }

  std::size_t empty_copies() const {
    std::size_t count = 0;
    perfdata::Reader reader{perfdata::Source(folder / "case/perf.data")};
    while (const perfdata::Record* record = reader.next()) {
      const auto* sample = std::get_if<perfdata::Sample>(record);
      if (sample != nullptr && sample->stack.empty()) ++count;
    }
    return count;
  }

  /// Of the samples in `rest`.
  std::set<std::size_t> ring_sizes(Words flags, const Words& command) const {
    flags.insert(flags.end(), {"--period", "1000"});
    std::set<std::size_t> sizes;
    for (const SampledInstruction& sampled : instructions_of(flags, command)) {
      if (sampled.function == "rest") sizes.insert(sampled.ring.size());
    }
    return sizes;
  }

  /// The functions that stock perf names for each sample, on one line. Fails if perf warns.
  Words stacks_from_perf() const {
    const Outcome outcome = in_folder(
        "perf script -i case/perf.data --symfs case --no-inline -F event,ip,sym"
        R"( | awk '/^\t/ { printf " %s", $2; next } NF { printf "\n%s", $1 }')");
    BOOST_TEST(outcome.err == "");
    return lines_of(output_of(outcome));
  }
};

std::ptrdiff_t count_with(const Words& lines, const std::string& pattern) {
  return std::ranges::count_if(lines, [&](const auto& line) { return has_match(line, pattern); });
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(traced_recordings, TracedRecordingFixture)

BOOST_AUTO_TEST_CASE(samples_fall_in_prologues_on_calls_and_on_returns_with_the_state_before_them) {
  std::map<unsigned, int> seen;
  SampledInstruction earlier;
  for (const SampledInstruction& sampled :
       instructions_of({"--period", "1", "--user-regs", "sp", "--cpu", "arch-lbr"},
                       {companion_path("runtime_tricks"), "lower_stack"})) {
    ++seen[sampled.opcode];
    BOOST_TEST(sampled.ring.size() == sampled.true_depth);
    if (earlier.opcode == push_frame_pointer) {
      BOOST_TEST(sampled.ip == earlier.ip + 1);
      BOOST_TEST(sampled.stack_pointer == earlier.stack_pointer - 8);
    }
    earlier = sampled;
  }
  for (const unsigned opcode : {push_frame_pointer, direct_call, plain_return})
    BOOST_TEST(seen[opcode] >= 5);
}

BOOST_AUTO_TEST_CASE(a_precise_sample_has_the_ring_and_stack_pointer_from_after_its_instruction) {
  // Longer than any skid, so that the samples fall on the same instructions both times.
  Words flags{"--period", "251", "--cpu", "arch-lbr", "--user-regs", "sp"};
  const Words command{tricks, "mappings", "3000"};
  const auto before = instructions_of(flags, command);
  flags.emplace_back("--precise");
  const auto after = instructions_of(flags, command);
  BOOST_TEST_REQUIRE(before.size() == after.size());

  const std::map<unsigned, std::pair<int, int>> stack_and_ring_growth{{push_frame_pointer, {8, 0}},
                                                                      {pop_frame_pointer, {-8, 0}},
                                                                      {direct_call, {8, 1}},
                                                                      {plain_return, {-8, -1}}};
  std::set<unsigned> seen;
  for (std::size_t position = 0; position < before.size(); ++position) {
    const SampledInstruction& plain = before[position];
    const SampledInstruction& precise = after[position];
    BOOST_TEST((precise.ip == plain.ip && precise.true_depth == plain.true_depth));
    const auto growth = stack_and_ring_growth.find(plain.opcode);
    if (growth == stack_and_ring_growth.end()) continue;
    seen.insert(plain.opcode);
    BOOST_TEST(static_cast<int>(plain.stack_pointer - precise.stack_pointer) ==
               growth->second.first);
    BOOST_TEST(std::ssize(precise.ring) - std::ssize(plain.ring) == growth->second.second);
    if (plain.opcode == direct_call) BOOST_TEST(precise.ring.front().from == precise.ip);
  }
  BOOST_TEST(seen.size() == stack_and_ring_growth.size());
}

BOOST_AUTO_TEST_CASE(stock_perf_unwinds_stack_copies_to_the_truth_at_any_instruction) {
  SKIP_WITHOUT_PERF();
  const Outcome traced = trace({"--period", "499", "--call-graph", "dwarf,16384", "--check-perf"},
                               {tricks, "calls", "20000"});
  BOOST_TEST(contains(traced.err, "stock perf agrees"), traced.err);
  const Outcome unwound = in_folder(
      "perf script -i case/perf.data --symfs case --ns --no-inline -F tid,time,ip,sym,dso >stacks");
  BOOST_TEST(unwound.err == "");
  // Newer perf makes up names for libc's stubs of indirect functions, which cannot be judged.
  if (validators::PerfRelease::installed() > validators::PerfRelease{6, 1})
    output_of(in_folder(R"(sed -i -E '/libc\.so/ s/[^ ]+@plt /[unknown] /' stacks)"));
  const Outcome outcome = in_folder("lbrsim score case --stacks stacks --json");
  // perf prints no frame for an empty copy. One is taken where the loader's alloca has just reached
  // a page that is not there yet, which depends on the size of the environment.
  const std::size_t empty = empty_copies();
  const std::string warning = "lbrsim: warning: stacks: no stack for " + counted(empty, "sample") +
                              "; a missing one counts as empty\n";
  BOOST_TEST(outcome.err == (empty == 0 ? "" : warning));
  const double samples = number_in(output_of(outcome), R"("samples": ([0-9]+))");
  BOOST_TEST(samples > 1000);
  BOOST_TEST(number_in(outcome.out, R"("wrong": ([0-9]+))") == 0);
  BOOST_TEST(number_in(outcome.out, R"("exact": ([0-9]+))") >=
             samples * least_unwound_percent / 100);
}

BOOST_AUTO_TEST_CASE(stock_perf_unwinds_through_a_function_that_catches) {
  SKIP_WITHOUT_PERF();
  output_of(trace({"--period", "20000", "--call-graph", "dwarf"},
                  {companion_path("stack_tricks"), "exception"}));
  BOOST_TEST(count_with(stacks_from_perf(), "rest.*exception.* main .* _start$") > 0);
}

BOOST_AUTO_TEST_CASE(the_return_address_that_starts_a_goroutine_is_no_false_call) {
  const std::string results = output_of(
      trace({"--call-graph", "fp", "--json"}, {companion_path("runtime_tricks"), "goroutine"}));
  BOOST_TEST(number_in(results, R"("exact": ([0-9]+))") >= 40);
}

BOOST_AUTO_TEST_CASE(stock_perf_follows_the_frame_pointers) {
  SKIP_WITHOUT_PERF();
  output_of(trace({"--period", "5000", "--call-graph", "fp"},
                  {companion_path("runtime_tricks"), "moved_stack"}));
  const Words stacks = stacks_from_perf();
  const auto in_fiber = count_with(stacks, ": rest( down){60} deep_body");
  const auto in_host = count_with(stacks, ": rest moved_stack main ");
  BOOST_TEST((in_fiber > 10 && in_host > 10));
  BOOST_TEST(in_fiber + in_host == count_with(stacks, ": rest"));
}

BOOST_AUTO_TEST_CASE(stock_perf_unwinds_anchors_to_the_root_and_they_move_no_sample) {
  SKIP_WITHOUT_PERF();
  const auto places = [&](Words flags) {
    // The periods are drawn at random. With this seed their sums stay close near the run's end.
    flags.insert(flags.end(),
                 {"--period", "1000", "--cpu", "arch-lbr", "--precise", "--seed", "7"});
    std::vector<std::uint64_t> ips;
    for (const auto& sampled : instructions_of(flags, {tricks, "calls", "20000"})) {
      if (!sampled.ring.empty()) ips.push_back(sampled.ip);
    }
    return ips;
  };
  const auto plain = places({});
  BOOST_TEST(places({"--anchor-every", "10"}) == plain);
  const Words stacks = stacks_from_perf();
  const auto anchors = count_with(stacks, "^cpu-clock");
  BOOST_TEST(std::abs(anchors - count_with(stacks, "instructions") / 10) <= 2);
  BOOST_TEST(count_with(stacks, "^cpu-clock.* main .* _start$") >=
             anchors * least_unwound_percent / 100);
}

BOOST_AUTO_TEST_CASE(perfs_rule_without_a_ring_is_refused_before_the_program_runs) {
  for (const std::string command : {"trace", "record"}) {
    const Outcome outcome =
        lbrsim({command, "--call-graph", "fp", "--stitch", "perf", "--", "echo", "ran"});
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(outcome.out == "");
    BOOST_TEST(contains(outcome.err, "no LBR call stacks"));
  }
}

BOOST_AUTO_TEST_CASE(the_ring_has_the_depth_that_is_asked_for) {
  // Three calls lead to main, 60 to deep, and one to rest.
  const Words command{tricks, "deep", "60"};
  BOOST_TEST(ring_sizes({"--ring-depth", "5"}, command) == std::set<std::size_t>{5});
  BOOST_TEST(ring_sizes({"--ring-depth", "200"}, command) == std::set<std::size_t>{64});
}

BOOST_AUTO_TEST_CASE(a_thread_that_moves_to_the_other_type_of_core_finds_another_ring) {
  Words flags{"--cpu", "hybrid"};
  const Words command{tricks, "deep", "20"};
  BOOST_TEST(ring_sizes(flags, command) == std::set<std::size_t>{24});
  flags.insert(flags.end(), {"--kernel-quirks", "ring-per-core-type"});
  // Both rings are seen in one loop without calls.
  BOOST_TEST(ring_sizes(flags, command).size() == 2U);
}

BOOST_AUTO_TEST_CASE(only_arch_lbr_shows_the_calls_of_code_that_is_gone) {
  using Sizes = std::set<std::size_t>;
  // Five live calls, and two that a jump has left: into generated code, and out of it.
  BOOST_TEST(ring_sizes({"--cpu", "arch-lbr"}, {tricks, "unmapped"}) == Sizes{7});
  BOOST_TEST(ring_sizes({"--cpu", "icelake"}, {tricks, "unmapped"}) == Sizes{6});
  const Words after_exec{"sh", "-c", R"(exec "$0" deep 1)", tricks};
  BOOST_TEST(*ring_sizes({"--cpu", "arch-lbr"}, after_exec).begin() >
             *ring_sizes({"--cpu", "icelake"}, after_exec).begin());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
