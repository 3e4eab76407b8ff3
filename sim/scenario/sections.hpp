#pragma once

#include "sim/scenario/value.hpp"

// The parsers for the parts of a scenario file.

namespace lbrsim::sim {

Steps parse_steps(const std::optional<Value>& list);

/// Writes out one entry of `chains` or of `graphs`.
void expand_chain(const Name& name, const Value& settings, std::vector<Function>& functions);
void expand_graph(const Name& name, const Value& settings, std::vector<Function>& functions);

std::vector<Expectation> parse_expectations(const Value& section);

}  // namespace lbrsim::sim
