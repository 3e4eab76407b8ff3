#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/files/bytes.hpp"
#include "base/files/folder.hpp"
#include "replay/resolver_options.hpp"

// What libFuzzer runs: each of our parsers, and the code that trusts its result. The ordinary tests
// run the same targets on the seeds. See docs/testing.md.

namespace lbrsim::test {

/// The files that a target works among.
struct FuzzFolders {
  /// Written by seeds.sh: a folder of inputs for each target, and the cases that they came from.
  std::string seeds;
  TemporaryFolder scratch;

  /// Stores an input, over the one before, and returns its path.
  std::string store(Bytes input) const;
};

/// Returns if the input is good, and throws an InputError if it is bad. Anything else is a find.
using FuzzTarget = std::function<void(Bytes input)>;

/// `folders` must outlive the target.
FuzzTarget capture_target(const FuzzFolders& folders);
FuzzTarget index_target(const FuzzFolders& folders);
FuzzTarget scenario_target(const FuzzFolders& folders);
FuzzTarget text_target(const FuzzFolders& folders);
FuzzTarget truth_target(const FuzzFolders& folders);

/// What `script --itrace` does with a capture or with perf's text, without the output.
void print_trace(const std::string& path, const replay::ResolverOptions& options,
                 std::string_view itrace);

std::span<const std::string_view> fuzz_target_names();
FuzzTarget make_fuzz_target(std::string_view name, const FuzzFolders& folders);

}  // namespace lbrsim::test
