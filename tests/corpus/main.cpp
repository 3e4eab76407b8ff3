#include <fmt/core.h>

#include <exception>
#include <vector>

#include "tests/corpus/corpus.hpp"

int main(int count, char** values) try {
  const std::vector<std::string> words(values + 1, values + count);
  if (words.size() == 3 && words[0] == "tables") {
    lbrsim::corpus::write_tables(words[1], words[2]);
  } else if (words.size() == 3 && words[0] == "copies") {
    lbrsim::corpus::write_copies_table(words[1], words[2]);
  } else if (words.size() == 2 && words[0] == "fit") {
    lbrsim::corpus::fit(words[1]);
  } else if (words.size() == 2 && words[0] == "fit-copies") {
    lbrsim::corpus::fit_copies(words[1]);
  } else {
    fmt::print(
        stderr,
        "usage: lbrsim_corpus tables|copies WORK_FOLDER PAGE | fit|fit-copies WORK_FOLDER\n");
    return 2;
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "lbrsim_corpus: {}\n", error.what());
  return 1;
}
