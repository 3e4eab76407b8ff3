#pragma once

#include <functional>
#include <optional>

#include "base/progress.hpp"
#include "validators/fuzz/run.hpp"

namespace lbrsim::validators {

/// How long past the end of the search a program may still be shrunk.
inline constexpr unsigned shrink_grace_seconds = 30;

/// Tries the shard's programs on `threads` cores, and shrinks those that fail, until there are
/// enough finds or the programs or the `seconds` run out. The result is that of trying them in
/// order. `run` is up to date whenever `progress` throws.
///
/// Throws if an outside resolver cannot be started, or never prints stacks that can be read.
void search_for_finds(FuzzRun& run, std::optional<double> seconds, unsigned threads,
                      const Progress& progress, const std::function<void(const Find&)>& on_find);

}  // namespace lbrsim::validators
