#include <fmt/format.h>

#include <algorithm>

#include "sim/generator/features.hpp"
#include "sim/generator/program.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::size_t yaml_line_width = 100;

std::string range_text(Range range) {
  return range.low == range.high ? std::to_string(range.low)
                                 : fmt::format("{}..{}", range.low, range.high);
}

std::string flow_list(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// "key: {a: 1, b: 2}" on a line, or nothing if there are no members.
std::string flow_map_line(std::string_view key, const std::vector<std::string>& members) {
  return members.empty() ? "" : fmt::format("{}: {{{}}}\n", key, fmt::join(members, ", "));
}

std::vector<std::string> sampling_members(const GeneratedSettings& settings) {
  std::vector<std::string> sampling{
      settings.period == 0 ? "period: manual" : fmt::format("period: {}", settings.period),
      fmt::format("samples: {}", settings.samples)};
  if (settings.mode == LbrMode::branches) sampling.emplace_back("mode: branches");
  if (settings.skid != 0) sampling.push_back(fmt::format("skid: {}", settings.skid));
  if (settings.lost_percent != 0)
    sampling.push_back(fmt::format("lost: {}%", settings.lost_percent));
  if (settings.stack_pointer) sampling.emplace_back("stack_pointer: true");
  if (settings.system_wide) sampling.emplace_back("system_wide: true");
  if (settings.pipe) sampling.emplace_back("pipe: true");
  if (settings.pebs_timing) sampling.emplace_back("pebs_timing: true");
  if (settings.ring_depth != 0)
    sampling.push_back(fmt::format("ring_depth: {}", settings.ring_depth));
  if (settings.anchor_every != 0 && settings.period != 0)
    sampling.push_back(fmt::format("anchor_every: {}", settings.anchor_every));
  if (settings.late_stack_pointer) sampling.emplace_back("late_stack_pointer: true");
  if (settings.ring_per_core_type) sampling.emplace_back("ring_per_core_type: true");
  return sampling;
}

std::vector<std::string> machine_members(const GeneratedSettings& settings) {
  std::vector<std::string> machine;
  if (settings.cores > 1)
    machine.push_back(fmt::format("cores: {}, migrate: true", settings.cores));
  if (settings.time_slice != 0)
    machine.push_back(fmt::format("time_slice: {}", settings.time_slice));
  if (settings.first_slot != 0)
    machine.push_back(fmt::format("first_slot: {}", settings.first_slot));
  if (settings.load_address != 0)
    machine.push_back(fmt::format("load_address: {:#x}", settings.load_address));
  if (settings.packed_threads) machine.emplace_back("thread_stack: 0x200000, start_thread: true");
  if (settings.pointer_tables) machine.emplace_back("pointer_tables: true");
  return machine;
}

std::string settings_yaml(const GeneratedSettings& settings) {
  const GeneratedSettings usual;
  std::string text;
  if (settings.cpu != usual.cpu) text += fmt::format("cpu: {}\n", settings.cpu);
  if (settings.seed != usual.seed) text += fmt::format("seed: {}\n", settings.seed);
  text += flow_map_line("sampling", sampling_members(settings));
  text += flow_map_line("machine", machine_members(settings));
  if (settings.timer_period != 0)
    text += fmt::format("timers: {{on_timer: {}}}\n", settings.timer_period);
  return text;
}

std::string helper_yaml(const GeneratedSettings& settings) {
  return fmt::format("programs:\n  helper:\n    functions: {{main: [call: help], help: [{}]}}\n",
                     settings.period == 0 ? "sample" : fmt::format("work: {}", settings.period));
}

class FunctionWriter {
 public:
  explicit FunctionWriter(const GeneratedProgram& program) : program_(&program) {}

  /// The `functions` and `chains` of the executable or of the library.
  std::string sections(bool of_library, const std::string& indent) const {
    std::string functions;
    std::string chains;
    for (const GeneratedFunction& function : program_->functions) {
      if (function.is_in_library != of_library) continue;
      (function.links > 1 ? chains : functions) += definition(function, indent + "  ");
    }
    if (!of_library && program_->settings.timer_period != 0)
      functions += "  on_timer: [work: 10]\n";
    return (functions.empty() ? "" : indent + "functions:\n" + functions) +
           (chains.empty() ? "" : indent + "chains:\n" + chains);
  }

 private:
  using Kind = GeneratedStep::Kind;

  std::string definition(const GeneratedFunction& function, const std::string& indent) const {
    const std::vector<std::string> items = items_of(function.steps, function);
    const bool is_chain = function.links > 1;
    std::string text = indent + function.name + ":";
    std::vector<std::string> members;
    if (is_chain) members.push_back(fmt::format("length: {}", function.links));
    if (function.frame_pointer != FramePointer::omitted) {
      members.push_back(fmt::format(
          "frame_pointer: {}", function.frame_pointer == FramePointer::kept ? "kept" : "reused"));
    }
    const bool is_map = !members.empty();
    const std::string steps_key = is_chain ? "leaf:" : "do:";
    const std::string in_line =
        is_map ? fmt::format("{{{}{}}}", fmt::join(members, ", "),
                             items.empty() ? "" : ", " + steps_key + " " + flow_list(items))
               : flow_list(items);
    if (text.size() + 1 + in_line.size() <= yaml_line_width) return text + " " + in_line + "\n";
    text += "\n";
    if (is_map) members.push_back(steps_key);
    for (const std::string& member : members) text += fmt::format("{}  {}\n", indent, member);
    for (const std::string& item : items)
      text += fmt::format("{}{}- {}\n", indent, is_map ? "    " : "  ", item);
    return text;
  }

  std::string entry_of(const std::string& name) const {
    const auto found = std::ranges::find(program_->functions, name, &GeneratedFunction::name);
    return found != program_->functions.end() && found->links > 1 ? name + "1" : name;
  }

  std::string target_of(const GeneratedStep& step) const {
    std::vector<std::string> entries;
    entries.reserve(step.targets.size());
    for (const std::string& name : step.targets) entries.push_back(entry_of(name));
    return entries.size() == 1 ? entries[0] : flow_list(entries);
  }

  std::vector<std::string> items_of(const GeneratedSteps& steps,
                                    const GeneratedFunction& function) const {
    std::vector<std::string> items;
    for (const GeneratedStep& step : steps) {
      items.push_back(item_of(step, function));
      if (step.kind == Kind::thread || step.kind == Kind::fork || step.kind == Kind::exec)
        items.emplace_back("join");
    }
    return items;
  }

  std::string item_of(const GeneratedStep& step, const GeneratedFunction& function) const {
    const std::string amount = range_text(step.amount);
    const std::string target = target_of(step);
    const std::string body = flow_list(items_of(step.body, function));
    switch (step.kind) {
      case Kind::work: return "work: " + amount;
      case Kind::sample: return "sample";
      case Kind::call:
        return step.amount.high == 0 ? "call: " + target
                                     : fmt::format("{{call: {}, depth: {}}}", target, amount);
      case Kind::tail_call: return "tail_call: " + target;
      case Kind::retpoline: return fmt::format("{{call: {}, via: retpoline}}", target);
      case Kind::recurse:
        return step.body.empty()
                   ? "recurse: " + entry_of(function.name)
                   : fmt::format("{{recurse: {}, else: {}}}", entry_of(function.name), body);
      case Kind::loop: return fmt::format("{{loop: {}, do: {}}}", amount, body);
      case Kind::branch: return fmt::format("{{if: {}%, then: {}}}", step.amount.high, body);
      case Kind::setjmp: return fmt::format("{{setjmp: out, do: {}}}", body);
      case Kind::longjmp: return "longjmp: out";
      case Kind::try_block: return "try: " + body;
      case Kind::throw_exception: return "throw";
      case Kind::signal: return "signal: " + target;
      case Kind::resume: return "resume: " + target;
      case Kind::yield: return "yield";
      case Kind::zero_length_call: return "zero_length_call";
      case Kind::syscall: return "syscall: " + amount;
      case Kind::thread:
        return step.amount.high == 1 ? "thread: " + target
                                     : fmt::format("{{thread: {}, count: {}}}", target, amount);
      case Kind::allocate: return "alloca: " + amount;
      case Kind::exec: return "fork: [exec: helper]";
      case Kind::fork: break;
    }
    return "fork: " + body;
  }

  const GeneratedProgram* program_;
};

}  // namespace

std::string to_yaml(const GeneratedProgram& program) {
  const FunctionWriter writer(program);
  const std::string library = writer.sections(true, "    ");
  return settings_yaml(program.settings) + writer.sections(false, "") +
         (library.empty() ? "" : "libraries:\n  shared:\n" + library) +
         (Features::of(program).has(Feature::exec) ? helper_yaml(program.settings) : "");
}

}  // namespace lbrsim::sim
