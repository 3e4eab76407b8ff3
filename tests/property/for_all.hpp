#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "perfdata/format/branch.hpp"
#include "sim/generator/features.hpp"
#include "tests/property/generated_capture.hpp"

// Runs a property on generated values, and fails the test with the smallest counterexample that
// rapidcheck finds. A property fails by throwing. rapidcheck is slow to compile, and so stays
// behind these functions. docs/testing.md says how to run more cases, and how to repeat a failure.

namespace lbrsim::test {

using sim::Feature;
using sim::Features;
using sim::GeneratedProgram;

template <typename Value>
using Property = std::function<void(const Value&)>;

/// Programs, each with a CPU model, a machine and a sampling schedule.
void for_all_programs(int cases, Features allowed, const Property<GeneratedProgram>& property);
/// Several programs at a time, for a property that is costly to start.
void for_all_batches(int cases, std::size_t batch_size, Features allowed,
                     const Property<std::vector<GeneratedProgram>>& property);
void for_all_captures(int cases, const Property<GeneratedCapture>& property);
/// Branch stacks over so few addresses that they are full of loops.
void for_all_branch_stacks(int cases, const Property<std::vector<perfdata::Branch>>& property);

}  // namespace lbrsim::test

/// Fails a property. The message is made only then.
#define REQUIRE_THAT(condition, message) ((condition) ? void() : throw std::logic_error(message))
