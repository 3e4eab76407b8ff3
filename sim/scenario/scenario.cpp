#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text/text.hpp"
#include "sim/scenario/parameters.hpp"
#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t scenario_format = 1;
constexpr std::uint64_t max_frame_bytes = 1U << 20U;

/// A list of steps, or `{frame: BYTES, frame_pointer: USE, do: STEPS}`.
Function parse_function(const Value& name, const Value& body) {
  Function function{.name = name.name()};
  name.spend(step_cost);
  const auto is_frame = [](const auto& entry) {
    static constexpr std::array<std::string_view, 2> keys{"frame", "frame_pointer"};
    return find_choice(entry.first.text(), keys).has_value();
  };
  if (!body.is(YamlNode::Kind::map) || std::ranges::none_of(body.entries(), is_frame)) {
    function.steps = parse_steps(body);
    return function;
  }
  const Fields fields = body.fields({"frame", "frame_pointer", "do"});
  if (const auto frame = fields["frame"])
    function.frame_bytes = static_cast<std::uint32_t>(frame->count(0, max_frame_bytes));
  function.frame_pointer = parse_frame_pointer(fields);
  function.steps = parse_steps(fields["do"]);
  return function;
}

std::vector<std::pair<Value, Value>> entries_of(const std::optional<Value>& map) {
  return map ? map->entries() : std::vector<std::pair<Value, Value>>();
}

Binary parse_binary(Name name, const Fields& fields) {
  Binary binary{.name = std::move(name)};
  binary.entry.place = binary.name.place;
  for (const auto& [key, body] : entries_of(fields["functions"])) {
    binary.functions.push_back(parse_function(key, body));
  }
  for (const auto& [key, settings] : entries_of(fields["chains"])) {
    expand_chain(key.name(), settings, binary.functions);
  }
  for (const auto& [key, settings] : entries_of(fields["graphs"])) {
    expand_graph(key.name(), settings, binary.functions);
  }
  if (const auto entry = fields["entry"]) binary.entry = entry->name();
  for (const auto& [handler, every] : entries_of(fields["timers"])) {
    binary.timers.push_back({handler.name(), every.range(1, limits::instructions)});
  }
  return binary;
}

/// The name becomes that of a file in the case folder.
Name binary_name(const Value& value) {
  Name name = value.name();
  if (name.text.find('/') != std::string::npos || name.text.starts_with('.')) {
    value.fail("the name of a binary cannot hold '/' or start with '.'");
  }
  return name;
}

Name name_from_path(const std::string& path) {
  std::string name = path.substr(path.rfind('/') + 1);
  name = name.substr(0, name.rfind('.'));
  const bool usable = !name.empty() && name != "-" && name[0] != '.' && printable(name) == name;
  return {usable ? name : "scenario"};
}

void parse_binaries(const Fields& fields, Scenario& scenario) {
  const auto name = fields["name"];
  scenario.programs.push_back(
      parse_binary(name ? binary_name(*name) : name_from_path(scenario.path), fields));
  scenario.programs[0].frame_pointer = scenario.machine.frame_pointer;
  std::set<std::string> names{scenario.name()};
  const auto add = [&](const Value& key, const Fields& own, std::vector<Binary>& binaries) {
    if (!names.insert(key.text()).second) key.fail("another binary has this name");
    if (names.size() > limits::binaries)
      key.fail(fmt::format("the limit is {} binaries", limits::binaries));
    binaries.push_back(parse_binary(binary_name(key), own));
    binaries.back().frame_pointer =
        parse_frame_pointer(own).value_or(scenario.machine.frame_pointer);
  };
  for (const auto& [key, body] : entries_of(fields["programs"])) {
    add(key, body.fields({"functions", "chains", "graphs", "entry", "timers", "frame_pointer"}),
        scenario.programs);
  }
  for (const auto& [key, body] : entries_of(fields["libraries"])) {
    add(key, body.fields({"functions", "chains", "graphs", "frame_pointer"}), scenario.libraries);
  }
}

void check_format(const Value& root) {
  // Before the keys are checked, since a later format may have others.
  for (const auto& [key, value] : root.entries()) {
    if (key.text() == "format" && value.count(1, forever) != scenario_format) {
      value.fail("it " + unknown_format_cause(value.count(1, forever), scenario_format));
    }
  }
}

/// Sets the parameters that `overrides` name, and returns the others, which are for settings.
std::vector<Override> set_parameters(const std::vector<Override>& overrides, Parameters& parameters,
                                     Scenario& scenario) {
  const std::vector<std::string> names = with_setting_names(parameters.names());
  std::vector<Override> settings;
  for (const Override& change : overrides) {
    const std::size_t position = choose_overridable(change.name, names);
    scenario.overrides.push_back(names[position] + "=" + change.value);
    if (position < parameters.names().size()) {
      parameters.set(names[position], change.value);
    } else {
      settings.push_back({names[position], change.value});
    }
  }
  return settings;
}

}  // namespace

void Scenario::fail(Place place, std::string_view cause) const {
  throw InputError::at_line(path, place.line, place.column, cause);
}

std::vector<std::string> overridable_names(const std::string& text, const std::string& path) {
  const YamlTree tree(text, path);
  ValueSource source{path};
  check_format(Value(tree.root(), source));
  return with_setting_names(Parameters(tree.root(), source).names());
}

Scenario parse_scenario(std::string text, const std::string& path) {
  return parse_scenario(std::move(text), path, {});
}

Scenario parse_scenario(std::string text, const std::string& path,
                        const std::vector<Override>& overrides) {
  Scenario scenario{.path = path, .text = std::move(text)};
  const YamlTree tree(scenario.text, path);
  ValueSource source{path};
  const Value root(tree.root(), source);
  if (root.is(YamlNode::Kind::null)) root.fail("the scenario is empty; it needs 'functions'");
  check_format(root);
  Parameters parameters(tree.root(), source);
  const std::vector<Override> settings = set_parameters(overrides, parameters, scenario);
  const Fields fields = Value(parameters.substitute(), source)
                            .fields({"format", "name", "about", "tags", "parameters", "cpu", "seed",
                                     "sampling", "machine", "entry", "timers", "functions",
                                     "chains", "graphs", "libraries", "programs", "expect"});
  if (const auto about = fields["about"]) scenario.about = about->text();
  if (const auto tags = fields["tags"]) {
    for (const Value& tag : tags->is(YamlNode::Kind::list) ? tags->items() : std::vector{*tags}) {
      for (const std::string_view word : split_list(tag.text())) scenario.tags.emplace_back(word);
    }
  }
  parse_settings(fields, settings, scenario);
  parse_binaries(fields, scenario);
  if (const auto expect = fields["expect"]) scenario.expectations = parse_expectations(*expect);
  return scenario;
}

Scenario load_scenario(const std::string& path) { return load_scenario(path, {}); }

Scenario load_scenario(const std::string& path, const std::vector<Override>& overrides) {
  return parse_scenario(read_text_file(path, limits::file_bytes), path, overrides);
}

}  // namespace lbrsim::sim
