#include <fmt/core.h>

#include "perfdata/format/layout.hpp"
#include "tests/support/built_program.hpp"

namespace lbrsim::test {
namespace {

/// A capture of the program that has no build id for it.
struct UnvouchedProgram : BuiltProgram {
  UnvouchedProgram() {
    build();
    file = mapping("");
    callchain = {PERF_CONTEXT_USER, address_in("hidden_leaf")};
    ring = {{address_in("hidden_mid", "call"), address_in("hidden_leaf")},
            {address_in("main", "call"), address_in("hidden_mid")}};
  }

  perfdata::Sample sample(std::uint64_t time = 1) const {
    perfdata::Sample result = sample_at(time, callchain[1]);
    result.callchain = callchain;
    result.branches = ring;
    return result;
  }

  void save() const { write_capture(folder / "perf.data", metadata, {file, sample()}); }

  void set_other_host() {
    ByteWriter name;
    name.u32(16);
    name.padded_text("another.invalid", 16);
    metadata.opaque_features[perfdata::feature::host_name] = {name.bytes().begin(),
                                                              name.bytes().end()};
  }

  perfdata::Metadata metadata = plain_metadata(lbr_call_stack);
  perfdata::Mmap file;
  std::vector<std::uint64_t> callchain;
  std::vector<perfdata::Branch> ring;
};

const std::string whole_stack_names = "hidden_leaf hidden_mid main ";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(wrong_files, UnvouchedProgram)

BOOST_AUTO_TEST_CASE(a_file_without_a_build_id_is_used_only_if_the_calls_fit_it) {
  save();
  BOOST_TEST(names().out == whole_stack_names);
  BOOST_TEST(names().err == "");
  build("-DLATER");
  for (const char* flags : {"", "--stitch safe", "--stitch best --past-only"}) {
    const Outcome outcome = names(flags);
    BOOST_TEST(outcome.out == "[unknown] [unknown] [unknown] ");
    BOOST_TEST(contains(outcome.err, "program: 2 of the 2 branch sites recorded in it do not fit"));
  }
  BOOST_TEST(contains(output_in_folder("lbrsim doctor perf.data"), "do not fit"));
  BOOST_TEST(contains(names("--compat 6.1").out, "newcomer"));
}

BOOST_AUTO_TEST_CASE(a_file_without_a_build_id_that_is_newer_than_the_capture_is_reported) {
  save();
  output_in_folder("touch -d '1 hour ago' perf.data");
  BOOST_TEST(contains(in_folder("lbrsim script -i perf.data").err, "is newer than the capture"));
}

BOOST_AUTO_TEST_CASE(a_debug_file_of_another_build_is_reported) {
  const Outcome outcome = in_folder(R"(
    echo 'int main() { return N; }' >other.c
    "$1" -x c -DN=1 other.c -o stale.debug
    objcopy --strip-all --add-gnu-debuglink=stale.debug program
    touch -d '1 hour ago' program)",
                                    {compiler_path()});
  output_of(outcome);
  save();
  BOOST_TEST(contains(names().err, "stale.debug is the debug file of another build"));
}

BOOST_AUTO_TEST_CASE(a_call_with_another_target_does_not_fit) {
  for (perfdata::Branch& call : ring) call.to += 16;
  save();
  BOOST_TEST(contains(names().err, "2 of the 2 branch sites"));
}

BOOST_AUTO_TEST_CASE(plain_branches_judge_a_file_too) {
  metadata = plain_metadata(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY);
  // Interrupts leave from instructions that are no branches.
  ring.push_back({callchain[1], 0xffff'ffff'8100'0000});
  ring.push_back({address_in("main", "mov"), 0});
  save();
  BOOST_TEST(names().out == "hidden_leaf ");
  build("-DLATER");
  BOOST_TEST(names().out == "[unknown] ");
}

BOOST_AUTO_TEST_CASE(stale_entries_do_not_count_against_the_right_file) {
  ring.push_back({ring[0].from + 1, ring[0].to});
  save();
  BOOST_TEST(names().out.starts_with(whole_stack_names));
  // Any number of them may be left from before an exec.
  ring.push_back({ring[1].from + 1, ring[1].to});
  perfdata::Mmap launcher = file;
  launcher.path = "/absent/launcher";
  write_capture(folder / "perf.data", metadata,
                {launcher, perfdata::Comm{{7, 7}, "program", true}, file, sample()});
  BOOST_TEST(names().out.starts_with(whole_stack_names));
}

BOOST_AUTO_TEST_CASE(a_file_that_fails_after_it_was_used_is_reported_and_dropped) {
  perfdata::Sample early = sample();
  early.branches = {};
  write_capture(folder / "perf.data", metadata, {file, early, sample(2)});
  build("-DLATER");
  BOOST_TEST(contains(names().err, "it was used until that showed"));
  for (const char* command : {"report", "script --stitch best"})
    BOOST_TEST(!contains(output_in_folder("lbrsim $1 -i perf.data", {command}), "newcomer"));
}

BOOST_AUTO_TEST_CASE(from_another_machine_a_file_needs_calls_that_confirm_it) {
  set_other_host();
  const std::vector<perfdata::Branch> calls = std::exchange(ring, {});
  save();
  BOOST_TEST(names().out == "hidden_leaf ");
  BOOST_TEST(contains(names().err, "used unchecked"));
  BOOST_TEST(names("--symfs /").err == "");

  // Now it is known that the machines have other builds.
  output_in_folder("cp program library");
  metadata.build_ids.push_back({folder / "library", "ffff"});
  save();
  BOOST_TEST(names().out == "[unknown] ");
  BOOST_TEST(contains(output_in_folder("lbrsim doctor perf.data"), "no recorded branch confirms"));
  ring = calls;
  save();
  BOOST_TEST(names().out == whole_stack_names);
  BOOST_TEST(names().err == "");
}

BOOST_AUTO_TEST_CASE(a_damaged_copy_in_a_case_gives_way_to_the_mapped_file) {
  file = mapping();
  save();
  for (const auto& [damage, warning] : std::vector<std::pair<std::string, std::string>>{
           {"truncate -s $(($(stat -c %s program) / 2)) $copy", "is cut short"},
           {"truncate -s -1 $copy", "is cut short"},
           {"truncate -s 0 $copy", "is not a readable ELF file"},
           {"cp /bin/sh $copy", "has build id"}}) {
    output_in_folder("mkdir -p binaries/$1; copy=binaries/$1/program; cp program $copy; " + damage,
                     {build_id});
    const Outcome outcome = names();
    BOOST_TEST(outcome.out == whole_stack_names);
    BOOST_TEST(contains(outcome.err, fmt::format("{}/program {}", build_id, warning)));
  }
  output_in_folder("rm -r binaries; truncate -s 5000 program");
  BOOST_TEST(contains(names().err, path + " is cut short; it is not used"));
}

BOOST_AUTO_TEST_CASE(shared_dwarf_of_another_build_names_no_inlined_call) {
  SKIP_WITHOUT("dwz");
  build("-gdwarf-4");
  record({mapping()}, {address_in("hidden_leaf", "call")});
  output_in_folder(R"(cp program twin; dwz -m shared -M "$PWD/shared" program twin)");
  BOOST_TEST(names("--inline").out.starts_with("add_length"));
  output_in_folder(R"(objcopy --dump-section .note.gnu.build-id=note shared
      truncate -s -4 note; printf 'else' >>note
      objcopy --update-section .note.gnu.build-id=note shared)");
  BOOST_TEST(names("--inline").out.starts_with("[unknown]"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
