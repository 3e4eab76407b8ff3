#pragma once

#include "sim/scenario/parameters.hpp"
#include "sim/scenario/value.hpp"

// The parsers for the parts of a scenario file.

namespace lbrsim::sim {

/// `cpu`, `seed`, `sampling` and `machine`; and then the overrides, which must be of those.
void parse_settings(const Fields& fields, const std::vector<Override>& overrides,
                    Scenario& scenario);
/// `names`, and after them those of the settings that can be overridden.
std::vector<std::string> with_setting_names(std::vector<std::string> names);

/// The key `frame_pointer`, if it is among the fields.
std::optional<FramePointer> parse_frame_pointer(const Fields& fields);

Steps parse_steps(const std::optional<Value>& list);

/// Writes out one entry of `chains` or of `graphs`.
void expand_chain(const Name& name, const Value& settings, std::vector<Function>& functions);
void expand_graph(const Name& name, const Value& settings, std::vector<Function>& functions);

std::vector<Expectation> parse_expectations(const Value& section);

}  // namespace lbrsim::sim
