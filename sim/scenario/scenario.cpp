#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/input_file.hpp"
#include "perfdata/io/text.hpp"
#include "sim/scenario/parameters.hpp"
#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t scenario_format = 1;
constexpr std::uint64_t max_frame_bytes = 1U << 20U;
constexpr std::size_t max_binaries = 64;

constexpr auto sampling_keys = std::to_array<std::string_view>(
    {"mode", "period", "samples", "jitter", "skid", "precise", "keep_flags", "branch_types",
     "stack_pointer", "kernel", "system_wide", "lost", "hw_index", "capabilities", "pipe"});
constexpr auto machine_keys =
    std::to_array<std::string_view>({"cores", "time_slice", "migrate", "first_slot", "thread_ids",
                                     "load_address", "pushes_zero_length_calls"});

void read_flag(const std::optional<Value>& value, bool& flag) {
  if (value) flag = value->boolean();
}

template <typename Number>
void read_count(const std::optional<Value>& value, std::uint64_t least, std::uint64_t most,
                Number& number) {
  if (value) number = static_cast<Number>(value->count(least, most));
}

void parse_sampling(const Value& section, Scenario& scenario) {
  const Fields fields = section.fields(sampling_keys);
  Sampling& sampling = scenario.sampling;
  if (const auto mode = fields["mode"]) {
    static constexpr std::array<std::string_view, 2> modes{"call-stack", "branches"};
    sampling.mode = static_cast<LbrMode>(mode->choice("mode", modes));
  }
  if (const auto period = fields["period"]) {
    static constexpr std::array<std::string_view, 1> manual{"manual"};
    sampling.period =
        find_choice(period->text(), manual) ? 0 : period->count(1, limits::instructions);
  }
  read_count(fields["samples"], 1, limits::samples, scenario.samples);
  if (const auto jitter = fields["jitter"]) sampling.jitter = jitter->share();
  if (const auto skid = fields["skid"]) sampling.skid = skid->range(0, 1'000'000);
  if (const auto lost = fields["lost"]) {
    if (lost->share() > 0.99) lost->fail("at most 99% of the samples can be lost");
    sampling.lost = Chance(lost->share());
  }
  read_flag(fields["precise"], sampling.precise);
  read_flag(fields["keep_flags"], sampling.keep_flags);
  read_flag(fields["branch_types"], sampling.branch_types);
  read_flag(fields["stack_pointer"], sampling.stack_pointer);
  read_flag(fields["kernel"], sampling.kernel);
  read_flag(fields["system_wide"], sampling.system_wide);
  read_flag(fields["hw_index"], sampling.hw_index);
  read_flag(fields["capabilities"], sampling.capabilities);
  read_flag(fields["pipe"], sampling.pipe);
}

void parse_machine(const Value& section, MachineSettings& machine) {
  const Fields fields = section.fields(machine_keys);
  read_count(fields["cores"], 1, 256, machine.cores);
  read_count(fields["time_slice"], 10, limits::instructions, machine.time_slice);
  read_flag(fields["migrate"], machine.migrate);
  read_count(fields["first_slot"], 0, Lbr::max_depth - 1, machine.first_slot);
  read_count(fields["thread_ids"], 1, 4'000'000, machine.thread_ids);
  read_count(fields["load_address"], 0x10000, 0x6000'0000'0000, machine.load_address);
  if (machine.load_address % 0x1000 != 0) {
    fields.required("load_address").fail("a load address is a multiple of 0x1000");
  }
  read_flag(fields["pushes_zero_length_calls"], machine.rules.pushes_zero_length_calls);
}

/// A list of steps, or `{frame: BYTES, do: STEPS}`.
Function parse_function(const Value& name, const Value& body) {
  Function function{.name = name.name()};
  name.spend(step_cost);
  const auto is_frame = [](const auto& entry) { return entry.first.text() == "frame"; };
  if (!body.is(YamlNode::Kind::map) || std::ranges::none_of(body.entries(), is_frame)) {
    function.steps = parse_steps(body);
    return function;
  }
  const Fields fields = body.fields({"frame", "do"});
  function.frame_bytes =
      static_cast<std::uint32_t>(fields.required("frame").count(0, max_frame_bytes));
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
  std::set<std::string> names{scenario.name()};
  const auto add = [&](const Value& key, const Fields& own, std::vector<Binary>& binaries) {
    if (!names.insert(key.text()).second) key.fail("another binary has this name");
    if (names.size() > max_binaries)
      key.fail(fmt::format("the limit is {} binaries", max_binaries));
    binaries.push_back(parse_binary(binary_name(key), own));
  };
  for (const auto& [key, body] : entries_of(fields["programs"])) {
    add(key, body.fields({"functions", "chains", "graphs", "entry", "timers"}), scenario.programs);
  }
  for (const auto& [key, body] : entries_of(fields["libraries"])) {
    add(key, body.fields({"functions", "chains", "graphs"}), scenario.libraries);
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

void parse_cpu(const Value& value, Scenario& scenario) {
  const std::string& name = value.text();
  try {
    scenario.cpu = &cpu_model(name);
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

std::vector<std::string> with_setting_names(std::vector<std::string> names) {
  names.emplace_back("cpu");
  names.insert(names.end(), sampling_keys.begin(), sampling_keys.end());
  names.insert(names.end(), machine_keys.begin(), machine_keys.end());
  return names;
}

/// Sets the parameters that `overrides` name, and returns the others, which are for settings.
std::vector<Override> set_parameters(const std::vector<Override>& overrides,
                                     Parameters& parameters) {
  const std::vector<std::string> names = with_setting_names(parameters.names());
  std::vector<Override> settings;
  for (const Override& change : overrides) {
    const std::size_t position = choose_overridable(change.name, names);
    if (position < parameters.names().size()) {
      parameters.set(names[position], change.value);
    } else {
      settings.push_back({names[position], change.value});
    }
  }
  return settings;
}

/// Reads the value as if it stood in the file.
void override_setting(const Override& setting, Scenario& scenario) {
  const YamlNode key{.kind = YamlNode::Kind::scalar, .text = setting.name};
  const YamlNode value{.kind = YamlNode::Kind::scalar, .text = setting.value};
  const YamlNode section{.kind = YamlNode::Kind::map, .children = {&key, &value}};
  ValueSource source;
  try {
    if (setting.name == "cpu") {
      parse_cpu(Value(value, source), scenario);
    } else if (find_choice(setting.name, sampling_keys)) {
      parse_sampling(Value(section, source), scenario);
    } else {
      parse_machine(Value(section, source), scenario.machine);
    }
  } catch (const InputError& error) {
    // The setting's name takes the place of the line and column, which it does not have.
    const std::string_view message = error.what();
    throw InputError::in_file(setting.name, message.substr(message.find(": ") + 2));
  }
}

void parse_settings(const Fields& fields, const std::vector<Override>& overrides,
                    Scenario& scenario) {
  const auto cpu = fields["cpu"];
  if (cpu) parse_cpu(*cpu, scenario);
  const CpuModel* const written_cpu = scenario.cpu;
  read_count(fields["seed"], 0, forever, scenario.seed);
  if (const auto sampling = fields["sampling"]) parse_sampling(*sampling, scenario);
  if (const auto machine = fields["machine"]) parse_machine(*machine, scenario.machine);
  for (const Override& setting : overrides) override_setting(setting, scenario);
  if (scenario.sampling.mode != LbrMode::call_stack || scenario.cpu->has_call_stack_mode()) return;
  if (cpu && scenario.cpu == written_cpu)
    cpu->fail("this CPU has no call-stack mode; add 'mode: branches' to 'sampling'");
  throw InputError(fmt::format("{} has no call-stack mode", scenario.cpu->name));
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
  const std::vector<Override> settings = set_parameters(overrides, parameters);
  const Fields fields = Value(parameters.substitute(), source)
                            .fields({"format", "name", "about", "parameters", "cpu", "seed",
                                     "sampling", "machine", "entry", "timers", "functions",
                                     "chains", "graphs", "libraries", "programs", "expect"});
  if (const auto about = fields["about"]) scenario.about = about->text();
  parse_settings(fields, settings, scenario);
  parse_binaries(fields, scenario);
  if (const auto expect = fields["expect"]) scenario.expectations = parse_expectations(*expect);
  return scenario;
}

Scenario load_scenario(const std::string& path) {
  return parse_scenario(read_text_file(path, limits::file_bytes), path);
}

}  // namespace lbrsim::sim
