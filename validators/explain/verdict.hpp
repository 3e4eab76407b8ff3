#pragma once

#include "validators/explain/account.hpp"

namespace lbrsim::validators {

/// Before the gap.
std::size_t call_count(const NamedStack& stack);
/// Counted from 1; nothing if all before the gap are right.
std::optional<std::size_t> first_wrong_call(const NamedStack& stack);
std::size_t guessed_sites(const NamedStack& stack);

/// As in "truncated, 39 of 42 calls, 2 beyond a gap".
std::string verdict_on(const NamedStack& stack);

}  // namespace lbrsim::validators
