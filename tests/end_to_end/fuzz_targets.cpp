#include <filesystem>

#include "tests/fuzz/targets.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(fuzz_targets, Scratch)

// A target that refuses its own seeds would fuzz nothing but the refusal.
BOOST_AUTO_TEST_CASE(each_target_accepts_its_seeds_and_refuses_noise) {
  const FuzzFolders folders{folder / "seeds"};
  output_of(execute({source_path("tests/fuzz/seeds.sh"), output_of(shell("printf %s \"$LBRSIM\"")),
                     folders.seeds, "pipe"}));
  for (const std::string_view name : fuzz_target_names()) {
    const FuzzTarget target = make_fuzz_target(name, folders);
    std::size_t seeds = 0;
    for (const auto& file :
         std::filesystem::directory_iterator(std::filesystem::path(folders.seeds) / name)) {
      BOOST_TEST_INFO(file.path());
      BOOST_TEST(error_from([&] { target(bytes_of(read_file(file.path()))); }) == "no error");
      ++seeds;
    }
    BOOST_TEST(seeds >= 3U);
    BOOST_TEST(error_from([&] { target(bytes_of("noise")); }) != "no error");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test
