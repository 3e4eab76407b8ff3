#include <fmt/format.h>
#include <lbrsim/stitcher.h>

#include <array>
#include <future>
#include <lbrsim/stitcher.hpp>

#include "base/files/installation.hpp"
#include "perfdata/read/reader.hpp"
#include "tests/support/gapped_scenario.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// A profiler that has only the C interface, and prints what `script --format jsonl` does. It may
/// run in any thread, so it throws where a test would assert.
class Profiler {
 public:
  Profiler(lbrsim_options options, std::string case_folder) : folder_(std::move(case_folder)) {
    options.lbr_depth = 32;
    if (options.symfs == nullptr) options.symfs = folder_.c_str();
    check(lbrsim_create(&options, &handle_, &error_));
  }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { lbrsim_destroy(handle_); }

  Words play() {
    perfdata::Reader reader(perfdata::Source(folder_ + "/perf.data"));
    metadata_ = &reader.metadata();
    while (const perfdata::Record* record = reader.next())
      std::visit([this](const auto& one) { take(one); }, *record);
    return lines_;
  }

 private:
  void check(lbrsim_status status) const {
    if (status != LBRSIM_OK) throw std::runtime_error(error_.message);
  }

  void take(const perfdata::Stamp& /*other*/) {}
  void take(const perfdata::Fork& fork) {
    check(lbrsim_fork(handle_, fork.parent_pid, fork.parent_tid, fork.pid, fork.tid, &error_));
  }
  void take(const perfdata::Comm& comm) {
    if (comm.from_exec) check(lbrsim_exec(handle_, comm.pid, &error_));
  }
  void take(const perfdata::Exit& exit) {
    check(lbrsim_exit_thread(handle_, exit.pid, exit.tid, &error_));
  }
  void take(const perfdata::Mmap& mmap) {
    if (mmap.in_kernel) return;
    const std::string path(mmap.path);
    const lbrsim_mapping mapping{sizeof mapping, mmap.pid,         mmap.tid,    mmap.start,
                                 mmap.length,    mmap.file_offset, path.c_str()};
    check(lbrsim_map(handle_, &mapping, &error_));
  }

  void take(const perfdata::Sample& sample) {
    std::vector<lbrsim_branch> ring;
    for (const auto& entry : sample.branches) ring.push_back({entry.from, entry.to, entry.flags});
    const auto stack_pointer = sample.user_register(perfdata::UserRegister::sp);
    const bool is_precise = sample.exact_ip && sample.callchain.size() > 1;
    lbrsim_sample given{.size = sizeof given,
                        .pid = sample.pid,
                        .tid = sample.tid,
                        .ip = sample.ip,
                        .branches = ring.data(),
                        .branch_count = ring.size(),
                        .flags = LBRSIM_HAS_HW_IDX | (stack_pointer ? LBRSIM_HAS_SP : 0U) |
                                 (is_precise ? LBRSIM_HAS_INTERRUPTED_IP : 0U),
                        .hw_idx = sample.hw_index,
                        .sp = stack_pointer.value_or(0),
                        .interrupted_ip = is_precise ? sample.callchain[1] : 0};
    const bool is_anchor = add_walk(sample, given);
    const lbrsim_stack* stack = nullptr;
    check(lbrsim_stitch(handle_, &given, &stack, &error_));
    std::string calls = json_of(std::span(stack->frames, stack->frame_count).subspan(1));
    if (stack->outer_frame_count > 0)
      calls += R"(, "outer_calls": )" + json_of({stack->outer_frames, stack->outer_frame_count});
    lines_.push_back(fmt::format(
        R"({{"pid": {}, "tid": {}, "time": {}, "ip": "{:#x}", "symbol": "{}", "complete": {}, {}"calls": {}}})",
        sample.pid, sample.tid, sample.time, stack->frames[0]->address, name_of(*stack->frames[0]),
        stack->is_complete == 1, is_anchor ? R"("anchor": true, )" : "", calls));
  }

  /// Returns whether it is an anchor.
  bool add_walk(const perfdata::Sample& sample, lbrsim_sample& given) const {
    const perfdata::Event& event = metadata_->events[sample.event];
    if (!event.has_lbr_call_stack()) given.flags |= LBRSIM_HAS_NO_RING;
    const auto marker = std::ranges::find(sample.callchain, PERF_CONTEXT_USER);
    if (sample.callchain.end() - marker > 2) {
      given.frame_chain = &marker[2];
      given.frame_chain_count = static_cast<std::size_t>(sample.callchain.end() - marker - 2);
    }
    if (!event.samples(PERF_SAMPLE_STACK_USER)) return false;
    given.register_mask = sample.register_mask;
    given.registers = sample.registers.data();
    given.stack = sample.stack.data();
    given.stack_size = sample.stack.size();
    if (sample.event != 0) given.flags |= LBRSIM_IS_ANCHOR;
    return sample.event != 0;
  }

  static const char* name_of(const lbrsim_frame& frame) {
    return frame.symbol == nullptr ? "[unknown]" : frame.symbol;
  }

  static std::string json_of(const lbrsim_frame& call) {
    static constexpr std::array origins{"ip",       "lbr",     "stitched",
                                        "inferred", "unwound", "frame-pointer"};
    return fmt::format(R"({{"from": "{:#x}", "symbol": "{}", "origin": "{}"{}{}}})", call.address,
                       name_of(call), origins.at(call.origin),
                       call.origin == LBRSIM_ORIGIN_INFERRED
                           ? fmt::format(R"(, "confidence": {:.3f})", call.confidence)
                           : "",
                       call.is_site_guessed == 1 ? R"(, "exact_site": false)" : "");
  }

  static std::string json_of(std::span<const lbrsim_frame* const> calls) {
    Words objects;
    for (const lbrsim_frame* call : calls) objects.push_back(json_of(*call));
    return fmt::format("[{}]", fmt::join(objects, ", "));
  }

  std::string folder_;
  const perfdata::Metadata* metadata_ = nullptr;
  lbrsim_stitcher* handle_ = nullptr;
  lbrsim_error error_{};
  Words lines_;
};

/// Returns what `script` printed.
std::string check_against_script(const std::string& folder, const Words& actual, Words flags) {
  flags.insert(flags.begin(), {"script", "-i", folder, "--past-only", "--format", "jsonl"});
  std::string text = output_of(lbrsim(flags));
  const Words expected = lines_of(text);
  BOOST_TEST_REQUIRE(actual.size() == expected.size());
  const auto [ours, theirs] = std::ranges::mismatch(actual, expected);
  if (ours != actual.end())
    BOOST_ERROR(fmt::format("{} gave\n{}\nfor\n{}", fmt::join(flags, " "), *ours, *theirs));
  return text;
}

/// Runs a stitcher of each kind at the same time, and returns all that `script` printed.
std::string check_library_against_script(const std::string& folder, Words run) {
  run.insert(run.end(), {"--stitch", "none", "-o", folder});
  output_of(lbrsim(run));
  std::vector<std::pair<std::string, std::future<Words>>> answers;
  for (const char* stitcher : {"none", "perf", "safe", "best"}) {
    const lbrsim_options options{.size = sizeof options, .stitcher = stitcher};
    answers.emplace_back(
        stitcher, std::async(std::launch::async, [=] { return Profiler(options, folder).play(); }));
  }
  std::string printed;
  for (auto& [stitcher, answer] : answers)
    printed += check_against_script(folder, answer.get(), {"--stitch", stitcher, "--no-gaps"});
  return printed;
}

constexpr lbrsim_mapping absent_program{.size = sizeof(lbrsim_mapping),
                                        .pid = 7,
                                        .tid = 7,
                                        .start = 0x1000,
                                        .length = 0x1000,
                                        .file_offset = 0x200,
                                        .path = "/absent/program"};

constexpr lbrsim_sample sample_in(std::uint32_t pid, std::uint32_t tid) {
  return {.size = sizeof(lbrsim_sample), .pid = pid, .tid = tid, .ip = 0x1010};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(library, Scratch)

BOOST_AUTO_TEST_CASE(the_c_interface_gives_the_stacks_of_script) {
  const std::string printed = check_library_against_script(
      folder / "case", {"run", "deep", "--samples", "400", "--user-regs", "sp"});
  for (const char* part : {"stitched", "confidence", R"("complete": true)", R"("complete": false)"})
    BOOST_TEST(contains(printed, part));
}

BOOST_AUTO_TEST_CASE(a_precise_sample_is_read_as_script_reads_it) {
  check_library_against_script(folder / "case", {"run", "deep", "--samples", "400", "--precise"});
}

BOOST_AUTO_TEST_CASE(chains_copies_and_anchors_are_used_as_script_uses_them) {
  const std::string case_folder = folder / "case";
  const lbrsim_options options{.size = sizeof options, .stitcher = "best", .symfs = ""};
  for (const auto& [recording, part] : {std::pair{"", "frame-pointer"},
                                        {"--call-graph fp", "frame-pointer"},
                                        {"--call-graph dwarf,256", "unwound"},
                                        {"--user-regs sp --anchor-every 5", "anchor"}}) {
    output_in_folder(R"(lbrsim trace -o case --period 500 $1 --stitch none -- "$2" moved_stack)",
                     {recording, companion_path("runtime_tricks")});
    BOOST_TEST(contains(check_against_script(case_folder, Profiler(options, case_folder).play(),
                                             {"--stitch", "best", "--no-gaps"}),
                        part));
  }
}

BOOST_AUTO_TEST_CASE(gaps_and_guessed_sites_go_only_to_a_program_that_asks) {
  const std::string case_folder = simulate(gapped_scenario);
  lbrsim_options options{.size = sizeof options,
                         .stitcher = "best",
                         .flags = LBRSIM_ALLOW_GAPS,
                         .min_confidence = std::stod(gapping_confidence)};
  const std::string asked =
      check_against_script(case_folder, Profiler(options, case_folder).play(),
                           {"--stitch", "best", "--min-confidence", gapping_confidence});
  BOOST_TEST(contains(asked, "outer_calls"));
  BOOST_TEST(contains(asked, "exact_site"));
  // The released struct ends before the flags, so what lies there is not the program's wish.
  options.size = offsetof(lbrsim_options, flags);
  const std::string released = check_against_script(
      case_folder, Profiler(options, case_folder).play(), {"--stitch", "best", "--no-gaps"});
  BOOST_TEST(!has_match(released, "outer_calls|exact_site"));
}

BOOST_AUTO_TEST_CASE(a_setting_that_cannot_hold_is_refused) {
  const auto refusal = [](lbrsim_options options) {
    options.size = sizeof options;
    lbrsim_error error{};
    lbrsim_stitcher* handle = nullptr;
    BOOST_TEST(lbrsim_create(&options, &handle, &error) == LBRSIM_INVALID_ARGUMENT);
    return std::string(error.message);
  };
  BOOST_TEST(contains(refusal({.flags = 2}), "have a bit that"));
  BOOST_TEST(contains(refusal({.min_confidence = 0.9}), "changes nothing for safe"));
  for (const double chance : {-0.1, 90.0, std::numeric_limits<double>::quiet_NaN()})
    BOOST_TEST(contains(refusal({.stitcher = "best", .min_confidence = chance}), "at most 1"));
  lbrsim_sample sample = sample_in(7, 7);
  sample.flags = LBRSIM_HAS_INTERRUPTED_IP;
  BOOST_CHECK_THROW(SampleStitcher().stitch(sample), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(it_follows_fork_exec_and_exit_as_script_does) {
  for (const char* name : {"fork-exec", "short-threads"}) {
    const std::string printed =
        check_library_against_script(folder / name, {"run", name, "--samples", "400"});
    BOOST_TEST(contains(printed, R"("origin": "lbr")"));
  }
}

BOOST_AUTO_TEST_CASE(mappings_pass_through_fork_and_end_with_exec_or_exit) {
  SampleStitcher stitcher;
  const auto is_mapped = [&](std::uint32_t pid, std::uint32_t tid) {
    return stitcher.stitch(sample_in(pid, tid)).frames[0]->path != nullptr;
  };
  stitcher.map(absent_program);
  const lbrsim_frame leaf = *stitcher.stitch(sample_in(7, 7)).frames[0];
  BOOST_TEST(leaf.path == "/absent/program");
  BOOST_TEST(leaf.file_offset == 0x210U);
  BOOST_TEST(!leaf.symbol);
  BOOST_TEST(contains(stitcher.warnings(), "no symbols for /absent/program"));
  stitcher.fork(7, 7, 7, 8);
  stitcher.fork(7, 8, 9, 9);
  BOOST_TEST(is_mapped(9, 9));
  stitcher.exec(9);
  BOOST_TEST(!is_mapped(9, 9));
  stitcher.exit_thread(7, 7);
  BOOST_TEST(is_mapped(7, 8));
  stitcher.exit_process(7);
  BOOST_TEST(!is_mapped(7, 8));
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_a_code_and_a_message) {
  lbrsim_error error{};
  const auto refusal = [&](lbrsim_status status) {
    return std::string(status == LBRSIM_INVALID_ARGUMENT ? error.message : "another status");
  };
  lbrsim_stitcher* handle = nullptr;
  lbrsim_options options{.size = sizeof options, .stitcher = "bset"};
  BOOST_TEST(contains(refusal(lbrsim_create(&options, &handle, &error)), "did you mean 'best'?"));
  options.stitcher = "perf";
  BOOST_TEST(contains(refusal(lbrsim_create(&options, &handle, &error)), "needs lbr_depth"));
  BOOST_TEST(!handle);
  BOOST_TEST(refusal(lbrsim_exec(nullptr, 1, &error)) == "stitcher is null");
  BOOST_TEST(lbrsim_exec(nullptr, 1, nullptr) == LBRSIM_INVALID_ARGUMENT);

  BOOST_TEST_REQUIRE(lbrsim_create(nullptr, &handle, &error) == LBRSIM_OK);
  lbrsim_mapping mapping = absent_program;
  mapping.path = nullptr;
  BOOST_TEST(contains(refusal(lbrsim_map(handle, &mapping, &error)), "path is null"));
  const lbrsim_stack* stack = nullptr;
  lbrsim_sample sample = sample_in(7, 7);
  sample.branch_count = 3;
  BOOST_TEST(contains(refusal(lbrsim_stitch(handle, &sample, &stack, &error)), "branches is null"));
  sample = {};
  BOOST_TEST(contains(refusal(lbrsim_stitch(handle, &sample, &stack, &error)), "size is 0"));
  sample = sample_in(7, 7);
  BOOST_TEST(lbrsim_stitch(handle, &sample, &stack, &error) == LBRSIM_OK);
  lbrsim_destroy(handle);
}

BOOST_AUTO_TEST_CASE(a_newer_struct_is_taken_unless_its_new_fields_are_used) {
  struct {
    lbrsim_sample known;
    std::uint64_t added;
  } newer{sample_in(7, 7), 0};
  newer.known.size = sizeof newer;
  SampleStitcher stitcher;
  BOOST_TEST(stitcher.stitch(newer.known).frames[0]->address == 0x1010U);
  newer.added = 1;
  BOOST_CHECK_THROW(stitcher.stitch(newer.known), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
