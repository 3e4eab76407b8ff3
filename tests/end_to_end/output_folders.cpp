#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

struct OutputFolderFixture : Scratch {
  /// After `change`, a run into "case" is refused for `entry`, and leaves all as it is.
  void check_refusal(const std::string& make_case, const std::string& change,
                     const std::string& entry) const {
    output_in_folder("rm -rf case copy; " + make_case + "; (cd case; " + change +
                     "); cp -a case copy");
    const Outcome outcome = in_folder("lbrsim run longjmp -o case");
    BOOST_TEST(outcome.exit_code == 2, change);
    BOOST_TEST(contains(outcome.err, "holds '" + entry));
    BOOST_TEST(in_folder("diff -r --no-dereference case copy").exit_code == 0, change);
  }

  void check_additions_are_refused(const std::string& make_case) const {
    check_refusal(make_case, "echo mine >source/mine.yaml", "source/mine.yaml");
    check_refusal(make_case, "echo mine >binaries/notes", "binaries/notes");
    check_refusal(make_case, "cd binaries; cd $(ls | head -1); cp * app.debug", "binaries/");
    check_refusal(make_case, "mkdir binaries/ab12; cp /bin/true binaries/ab12", "binaries/ab12");
    check_refusal(make_case, "mkdir -p .debug; echo mine >.debug/notes", ".debug");
    check_refusal(make_case, "echo 1000 10 f >perf-1000.map", "perf-1000.map");
    check_refusal(make_case, "rm truth.bin; mkdir truth.bin; touch truth.bin/mine", "truth.bin");
  }

  std::string new_case = "lbrsim run chain-43 -o case";
  /// Release 0.1.0 wrote the same but for the list of contents.
  std::string released_case = new_case + "; rm case/.contents";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(output_folders, OutputFolderFixture)

BOOST_AUTO_TEST_CASE(a_case_with_a_users_files_at_any_depth_is_refused) {
  check_additions_are_refused(new_case);
}

BOOST_AUTO_TEST_CASE(a_folder_cannot_go_to_standard_output) {
  for (const std::string name : {"-", "/dev/stdout"}) {
    const Outcome outcome = in_folder("lbrsim run chain-43 -o " + name + " | cat; ls");
    BOOST_TEST(outcome.out == "");
    BOOST_TEST(contains(outcome.err, "this output is a folder"));
  }
}

BOOST_AUTO_TEST_CASE(a_case_with_a_changed_or_read_only_file_is_refused) {
  check_refusal(new_case, "sed -i s/a/e/ source/chain-43.yaml", "source/chain-43.yaml");
  check_refusal(new_case, "echo mine >perf.data", "perf.data");
  check_refusal(new_case, "chmod a-w truth.bin", "truth.bin', which is read-only");
}

BOOST_AUTO_TEST_CASE(a_scenario_that_was_edited_in_its_case_can_be_run_into_it) {
  BOOST_TEST(output_in_folder(new_case + R"( >/dev/null; echo '# mine' >>case/source/chain-43.yaml
      lbrsim run case/source/chain-43.yaml -o case >/dev/null
      tail -1 case/source/chain-43.yaml)") == "# mine\n");
}

BOOST_AUTO_TEST_CASE(a_case_of_the_first_release_is_replaced_only_if_untouched) {
  const std::string stored_case = "cp -r \"$1\" case";
  for (const std::string& make_case : {released_case, stored_case}) {
    BOOST_TEST(output_in_folder(
                   "rm -rf case; " + make_case + "; lbrsim run longjmp -o case; ls case/source",
                   {source_path("tests/data/format-1/chain-43")})
                   .ends_with("\nlongjmp.yaml\n"));
  }
  check_additions_are_refused(released_case);
  check_refusal(released_case, "touch -d '+1 minute' source/chain-43.yaml", "source/chain-43.yaml");
}

BOOST_AUTO_TEST_CASE(a_replaced_folder_and_its_files_keep_their_modes) {
  BOOST_TEST(output_in_folder(R"(lbrsim run chain-43 -o case >/dev/null
      lbrsim fuzz --stitch none --programs 1 -o finds >/dev/null
      chmod 750 case finds; chmod 600 case/perf.data finds/fuzz.json
      lbrsim run longjmp -o case >/dev/null; lbrsim fuzz --stitch none --programs 2 -o finds >/dev/null
      stat -c %a case finds case/perf.data finds/fuzz.json case/truth.bin)") ==
             "750\n750\n600\n600\n644\n");
}

BOOST_AUTO_TEST_CASE(the_current_folder_is_filled_and_stays_the_current_one) {
  BOOST_TEST(output_in_folder(R"(mkdir case finds; cd case
      lbrsim run chain-43 -o . >/dev/null; lbrsim run longjmp -o "$PWD" >/dev/null
      lbrsim score . >/dev/null; echo source/* .lbrsim*
      cd ../finds; lbrsim fuzz --stitch none --programs 1 -o . >/dev/null; ls -A; ls -A ..)") ==
             "source/longjmp.yaml .lbrsim*\nfuzz.json\ncase\nfinds\n");
  BOOST_TEST(contains(in_folder("cd case/source; lbrsim run longjmp -o ..").err,
                      "holds the current folder"));
}

BOOST_AUTO_TEST_CASE(runs_with_one_output_each_score_their_own_case) {
  BOOST_TEST(output_in_folder(
                 R"(score() { lbrsim run deep --samples 300 --stitch none --seed "$@" | tail -4; }
      for seed in {1..8}; do score $seed -o out/case >together$seed & runs+=($!); done
      for run in "${runs[@]}"; do wait $run; done
      for seed in {1..8}; do score $seed | cmp - together$seed; done
      lbrsim score out/case >/dev/null; ls -A out)") == "case\n");
}

BOOST_AUTO_TEST_CASE(a_run_waits_for_the_one_that_holds_its_output_and_can_be_interrupted) {
  const Outcome outcome = in_folder(R"(exec 3>case.lbrsim-lock; flock 3; mkfifo said
      "$LBRSIM" run chain-43 -o case 2>said 3>&- &
      head -1 said; kill $!; wait $! || echo $?; ls)");
  BOOST_TEST(outcome.out ==
             "lbrsim: case: waiting for another lbrsim that writes here\n143\n"
             "case.lbrsim-lock\nsaid\n");
}

BOOST_AUTO_TEST_CASE(a_sweep_keeps_results_that_the_user_has_changed) {
  const std::string sweep = "lbrsim sweep chain-43 --seed 1 -o sweep";
  output_in_folder(sweep + "; " + sweep + "; echo mine >>sweep/results.csv");
  for (const std::string& command : {sweep, std::string("lbrsim merge sweep -o sweep")}) {
    BOOST_TEST(contains(in_folder(command).err, "results.csv: is not as this sweep writes it"));
    BOOST_TEST(read_file(folder / "sweep/results.csv").ends_with("mine\n"));
  }
}

BOOST_AUTO_TEST_CASE(validate_keeps_a_junit_file_that_is_not_its_own) {
  write("junit.xml", "<testsuite name=\"mine\"/>");
  BOOST_TEST(contains(in_folder("lbrsim validate --source emulator -o .").err,
                      "junit.xml: is not lbrsim's"));
  BOOST_TEST(output_in_folder("ls -A; cat junit.xml") == "junit.xml\n<testsuite name=\"mine\"/>");
}

BOOST_AUTO_TEST_CASE(a_resolver_finds_its_folder_within_any_quotes_whatever_tmpdir_is_called) {
  write("tool", R"(cd /; exec "$LBRSIM" script -i "$1")");
  for (const std::string scratch : {"it's $a \"b\" c", "relative"}) {
    for (const std::string resolver : {"sh tool \"{}/perf.data\"", "sh tool '{}/perf.data'",
                                       "sh -c 'sh tool {}/perf.data'", "sh tool"}) {
      const Outcome outcome =
          in_folder(R"(mkdir -p "$1"; TMPDIR=$1 lbrsim fuzz --replay chain-43 --resolver "$2")",
                    {scratch, resolver});
      BOOST_TEST(contains(outcome.out, "adds no wrong frame"));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
