#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "replay/stitch/stitcher_table.hpp"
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
    {"cli", {"base", "perfdata", "binary", "sim", "replay", "validators"}},
};

/// Calls `visit(file, line)` for each line in `folder`. The file is given from the project's root.
template <typename Visit>
void for_each_source_line(const std::string& folder, Visit visit) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_path(folder))) {
    if (!file.is_regular_file()) continue;
    const std::string name = std::filesystem::relative(file.path(), source_path("."));
    for (const std::string& line : lines_of(read_file(file.path()))) visit(name, line);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(layering)

BOOST_AUTO_TEST_CASE(each_folder_includes_only_what_it_may_use) {
  std::size_t includes = 0;
  for (const auto& rule : may_use) {
    for_each_source_line(rule.first, [&](const std::string& file, const std::string& line) {
      if (!line.starts_with("#include ")) return;
      const std::string used = line.substr(10, line.find('/') - 10);
      if (line[9] == '<' && !may_use.contains(used)) return;
      ++includes;
      BOOST_TEST((used == rule.first || rule.second.contains(used)), file << " has " << line);
    });
  }
  BOOST_TEST(includes > 100U);
}

BOOST_AUTO_TEST_CASE(only_the_table_of_stitchers_reaches_the_inference_engine) {
  std::set<std::string> users;
  for (const auto& rule : may_use) {
    for_each_source_line(rule.first, [&](const std::string& file, const std::string& line) {
      const std::string engine = "replay/stitch/infer/";
      if (line.starts_with("#include \"" + engine) && !file.starts_with(engine)) users.insert(file);
    });
  }
  BOOST_TEST(users == std::set<std::string>{"replay/stitch/stitcher_table.cpp"},
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(no_code_tells_stitchers_apart_by_their_names) {
  std::vector<std::string> comparisons{"== replay::stitcher_name::", "!= replay::stitcher_name::",
                                       "== stitcher_name::", "!= stitcher_name::"};
  for (const std::string_view name : replay::stitcher_names()) {
    for (const char* sign : {"== \"", "!= \""})
      comparisons.push_back(sign + std::string(name) + '"');
  }
  for (const char* folder : {"replay", "validators", "cli"}) {
    for_each_source_line(folder, [&](const std::string& file, const std::string& line) {
      const auto is_in_line = [&](const std::string& text) {
        return line.find(text) != std::string::npos;
      };
      if (std::ranges::any_of(comparisons, is_in_line)) BOOST_ERROR(file << " has " << line);
    });
  }
  BOOST_TEST(comparisons.size() > 4U);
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
