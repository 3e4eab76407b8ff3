#include <filesystem>
#include <map>
#include <set>

#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

const std::map<std::string, std::set<std::string>> may_use{
    {"base", {}},
    {"perfdata", {"base"}},
    {"binary", {"base"}},
    {"sim", {"base", "perfdata", "binary"}},
    {"replay", {"base", "perfdata", "binary"}},
    {"validators", {"base", "perfdata", "binary", "sim", "replay"}},
};

}  // namespace

BOOST_AUTO_TEST_SUITE(layering)

BOOST_AUTO_TEST_CASE(each_folder_includes_only_what_it_may_use) {
  std::size_t includes = 0;
  for (const auto& [folder, allowed] : may_use) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (!file.is_regular_file()) continue;
      for (const std::string& line : lines_of(read_file(file.path()))) {
        if (!line.starts_with("#include ")) continue;
        const std::string used = line.substr(10, line.find('/') - 10);
        if (line[9] == '<' && !may_use.contains(used)) continue;
        ++includes;
        BOOST_TEST((used == folder || allowed.contains(used)), file.path() << " has " << line);
      }
    }
  }
  BOOST_TEST(includes > 100U);
}

BOOST_AUTO_TEST_CASE(the_resolver_links_nothing_that_knows_the_truth) {
  SKIP_WITHOUT("nm");
  const std::string symbols =
      output_of(shell(R"sh(nm --demangle "$(dirname "$LBRSIM")/liblbrsim_replay.a")sh"));
  BOOST_TEST(contains(symbols, "lbrsim::perfdata::"));
  BOOST_TEST(!contains(symbols, "lbrsim::sim::"));
  BOOST_TEST(!contains(symbols, "lbrsim::validators::"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
