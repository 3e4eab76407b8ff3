#include <fmt/core.h>

#include <array>

#include "base/errors.hpp"
#include "base/files/bytes.hpp"
#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

constexpr auto sampling_keys = std::to_array<std::string_view>({"mode",
                                                                "period",
                                                                "samples",
                                                                "jitter",
                                                                "skid",
                                                                "precise",
                                                                "keep_flags",
                                                                "branch_types",
                                                                "stack_pointer",
                                                                "kernel",
                                                                "system_wide",
                                                                "lost",
                                                                "hw_index",
                                                                "capabilities",
                                                                "pipe",
                                                                "pebs_timing",
                                                                "call_graph",
                                                                "copy_bytes",
                                                                "anchor_every",
                                                                "anchor_bytes",
                                                                "ring_depth",
                                                                "late_stack_pointer",
                                                                "ring_per_core_type",
                                                                "branch_period",
                                                                "branch_filter",
                                                                "true_callchain"});

constexpr auto machine_keys =
    std::to_array<std::string_view>({"cores", "time_slice", "migrate", "first_slot", "thread_ids",
                                     "load_address", "pushes_zero_length_calls", "frame_pointer",
                                     "thread_stack", "start_thread", "pointer_tables"});

void read_flag(const std::optional<Value>& value, bool& flag) {
  if (value) flag = value->boolean();
}

template <typename Number>
void read_count(const std::optional<Value>& value, std::uint64_t least, std::uint64_t most,
                Number& number) {
  if (value) number = static_cast<Number>(value->count(least, most));
}

/// As in perf, the size is rounded up to whole words.
void read_copy_bytes(const std::optional<Value>& value, std::uint32_t& bytes) {
  read_count(value, 1, Sampling::max_copy_bytes, bytes);
  bytes = static_cast<std::uint32_t>(round_up(bytes, sizeof(std::uint64_t)));
}

void parse_recording(const Fields& fields, Sampling& sampling) {
  if (const auto timing = fields["pebs_timing"]) {
    sampling.pebs_timing = timing->boolean();
    if (sampling.pebs_timing && fields["precise"] && !sampling.precise)
      timing->fail("only a precise event has PEBS timing; leave out 'precise: false'");
    if (sampling.pebs_timing) sampling.precise = true;
  }
  if (const auto kind = fields["call_graph"])
    sampling.call_graph = static_cast<CallGraph>(kind->choice("call graph", call_graph_names));
  read_copy_bytes(fields["copy_bytes"], sampling.copy_bytes);
  read_count(fields["anchor_every"], 0, limits::anchor_every, sampling.anchor_every);
  read_copy_bytes(fields["anchor_bytes"], sampling.anchor_bytes);
  read_count(fields["ring_depth"], 1, Lbr::max_depth, sampling.ring_depth);
  read_flag(fields["late_stack_pointer"], sampling.late_stack_pointer);
  read_flag(fields["ring_per_core_type"], sampling.ring_per_core_type);
}

/// Each of these keys asks for plain branches too, unless a mode is named beside it.
void parse_branch_sampling(const Fields& fields, Sampling& sampling) {
  const auto period = fields["branch_period"];
  const auto filter = fields["branch_filter"];
  if (period && fields["period"]) period->fail("give either 'period' or 'branch_period'");
  if (period || fields["period"]) sampling.counts_branches = period.has_value();
  read_count(period, 1, limits::instructions, sampling.period);
  if (filter) {
    const std::string& list = filter->text();
    try {
      sampling.filter = BranchFilter::parse(list);
    } catch (const InputError& error) {
      filter->fail(error.what());
    }
  }
  const auto chain = fields["true_callchain"];
  read_flag(chain, sampling.true_callchain);
  for (const auto& value : {period, filter, sampling.true_callchain ? chain : std::nullopt}) {
    if (value && fields["mode"] && sampling.mode != LbrMode::branches)
      value->fail("this is for plain branches; leave out 'mode: call-stack'");
    if (value) sampling.mode = LbrMode::branches;
  }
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
  parse_recording(fields, sampling);
  parse_branch_sampling(fields, sampling);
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
  machine.frame_pointer = parse_frame_pointer(fields).value_or(machine.frame_pointer);
  read_count(fields["thread_stack"], 0x4000, 0x200'0000, machine.thread_stack);
  if (machine.thread_stack % 0x1000 != 0)
    fields.required("thread_stack").fail("a thread's stack is a multiple of 0x1000 bytes");
  read_flag(fields["start_thread"], machine.start_thread);
  read_flag(fields["pointer_tables"], machine.pointer_tables);
}

void parse_cpu(const Value& value, Scenario& scenario) {
  const std::string& name = value.text();
  try {
    scenario.cpu = &cpu_model(name);
  } catch (const InputError& error) {
    value.fail(error.what());
  }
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

}  // namespace

std::optional<FramePointer> parse_frame_pointer(const Fields& fields) {
  static constexpr std::array<std::string_view, 3> uses{"omitted", "kept", "reused"};
  const auto value = fields["frame_pointer"];
  if (!value) return std::nullopt;
  return static_cast<FramePointer>(value->choice("use of the frame pointer", uses));
}

std::vector<std::string> with_setting_names(std::vector<std::string> names) {
  names.emplace_back("cpu");
  names.insert(names.end(), sampling_keys.begin(), sampling_keys.end());
  names.insert(names.end(), machine_keys.begin(), machine_keys.end());
  return names;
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
  if (!scenario.sampling.has_lbr_call_stacks() || scenario.cpu->has_call_stack_mode()) return;
  if (cpu && scenario.cpu == written_cpu)
    cpu->fail("this CPU has no call-stack mode; add 'mode: branches' to 'sampling'");
  throw InputError(fmt::format("{} has no call-stack mode", scenario.cpu->name));
}

}  // namespace lbrsim::sim
