// libFuzzer's entry points. It passes over flags that start with two dashes, so those are ours:
//   lbrsim_fuzzer --target=NAME --seeds=FOLDER [libFuzzer's flags] CORPUS...|INPUT...

#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "base/errors.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

lbrsim::test::FuzzTarget chosen_target;

std::string value_of_flag(std::string_view prefix, std::span<char*> words) {
  for (const std::string_view word : words) {
    if (word.starts_with(prefix)) return std::string(word.substr(prefix.size()));
  }
  throw lbrsim::InputError(std::string(prefix) + " is missing");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter)

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::span words(*argv, static_cast<std::size_t>(*argc));
  try {
    static const lbrsim::test::FuzzFolders folders{value_of_flag("--seeds=", words)};
    chosen_target = make_fuzz_target(value_of_flag("--target=", words), folders);
  } catch (const lbrsim::InputError& error) {
    std::cerr << "lbrsim_fuzzer: " << error.what() << '\n';
    std::exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen_target(std::as_bytes(std::span(data, size)));
  } catch (const lbrsim::InputError&) {
    return 0;  // a refusal is the right answer to bad input
  }
  return 0;
}

// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
