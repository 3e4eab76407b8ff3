#include <filesystem>
#include <span>

#include "base/text/text.hpp"
#include "tests/support/harness.hpp"

// What release 31a2462 took and wrote. tests/package/installed.sh builds programs written for it.

namespace lbrsim::test {
namespace {

/// Neither run gets as far as the command itself.
void check_flag_is_accepted(const Words& words) {
  BOOST_TEST_CONTEXT(words[0] << ' ' << words[1] << ' ' << words.back()) {
    const auto followed_by = [&](const char* last) {
      Words all = words;
      all.emplace_back(last);
      return lbrsim(all);
    };
    // Values are read before the help is printed, and the first unknown flag is the one named.
    const Outcome helped = followed_by("--help");
    BOOST_TEST(helped.exit_code == 0, helped.err);
    BOOST_TEST(contains(followed_by("--never-a-flag").err, "unknown flag '--never-a-flag'"));
  }
}

std::string stored_in_format_1(const std::string& name) {
  return source_path("tests/data/format-1/" + name);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(released, Scratch)

BOOST_AUTO_TEST_CASE(every_released_flag_is_still_accepted) {
  write("file", "");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  std::size_t flags = 0;
  for (const std::string& line :
       lines_of(read_file(source_path("tests/data/released/flags.txt")))) {
    if (line.starts_with('#')) continue;
    const auto parts = split_list(line, ' ');
    const std::string command(parts.at(0));
    for (const std::string_view name : split_list(parts.at(1))) {
      if (parts.size() == 2) check_flag_is_accepted({command, std::string(name)});
      for (const std::string_view value : std::span(parts).subspan(2))
        check_flag_is_accepted({command, std::string(name), std::string(value)});
      ++flags;
    }
  }
  std::filesystem::current_path(before);
  BOOST_TEST(flags > 230U);
}

BOOST_AUTO_TEST_CASE(a_case_that_the_release_traced_still_opens) {
  const std::string stored = stored_in_format_1("descend");
  const std::string scores = output_of(lbrsim({"score", stored, "--json"}));
  BOOST_TEST(contains(scores, R"("source": "emulator", "cpu": "haswell")"));
  BOOST_TEST(contains(scores, R"("samples": 7, "unscored": 0)"));
  // The release's own figures.
  BOOST_TEST(contains(scores, R"("stitcher": "perf", "exact": 6, "truncated": 1, "wrong": 0)"));
  const Words truths = lines_of(output_of(lbrsim({"truth", stored})));
  BOOST_TEST(truths.size() == 7U);
  for (const std::string& truth : truths) BOOST_TEST(contains(truth, R"("symbol": "_start")"));
  BOOST_TEST(contains(output_of(lbrsim({"script", "-i", stored})), " spin+0x"));
}

BOOST_AUTO_TEST_CASE(a_fuzz_folder_of_the_release_still_opens) {
  const std::string stored = stored_in_format_1("fuzz");
  const std::string find = "/wrong-frame-13.yaml";
  const Outcome merged = lbrsim({"merge", stored, "-o", folder / "merged"});
  BOOST_TEST(merged.exit_code == 1, merged.err);
  BOOST_TEST(contains(merged.out, "perf failed on 1 of 14 programs"));
  BOOST_TEST(read_file(folder / "merged" + find) == read_file(stored + find));
  const Outcome replayed = lbrsim({"fuzz", "--stitch", "perf", "--replay", stored + find});
  BOOST_TEST(contains(replayed.out, "perf adds a wrong frame to 1 of 9 samples"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
