#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lbrsim::validators {

/// A simulation for each seed at each point.
inline constexpr std::uint64_t max_sweep_runs = 100'000;

/// Writes out a list such as "8,16", "1..5", "10..100:10" or "1e3..1e6:x10". An item in brackets,
/// as in "[5..9]", is one value. Whole numbers come back in plain digits, and no value twice.
/// Throws an InputError if the list is malformed, empty or longer than a sweep may be.
std::vector<std::string> expand_value_list(std::string_view list);

}  // namespace lbrsim::validators
