#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

using StepKind = Step::Kind;

constexpr std::uint64_t max_weight = 1'000'000'000;

/// A step's own key, then the others that may stand beside it.
struct Syntax {
  StepKind kind;
  std::array<std::string_view, 4> keys;

  Choices allowed_keys() const { return {keys.begin(), std::ranges::find(keys, "")}; }
};

constexpr std::array syntaxes{
    Syntax{StepKind::work, {"work"}},
    Syntax{StepKind::call, {"call", "depth", "via", "mispredict"}},
    Syntax{StepKind::tail_call, {"tail_call", "via", "mispredict"}},
    Syntax{StepKind::recurse, {"recurse", "else", "via", "mispredict"}},
    Syntax{StepKind::loop, {"loop", "do", "mispredict"}},
    Syntax{StepKind::branch, {"if", "then", "else", "mispredict"}},
    Syntax{StepKind::ret, {"return"}},
    Syntax{StepKind::sample, {"sample"}},
    Syntax{StepKind::setjmp, {"setjmp", "do", "else"}},
    Syntax{StepKind::longjmp, {"longjmp"}},
    Syntax{StepKind::try_block, {"try", "catch"}},
    Syntax{StepKind::throw_exception, {"throw"}},
    Syntax{StepKind::signal, {"signal"}},
    Syntax{StepKind::resume, {"resume"}},
    Syntax{StepKind::yield, {"yield"}},
    Syntax{StepKind::zero_length_call, {"zero_length_call"}},
    Syntax{StepKind::syscall, {"syscall"}},
    Syntax{StepKind::thread, {"thread", "count"}},
    Syntax{StepKind::join, {"join"}},
    Syntax{StepKind::fork, {"fork"}},
    Syntax{StepKind::exec, {"exec"}},
    Syntax{StepKind::exit, {"exit"}},
    Syntax{StepKind::allocate, {"alloca"}},
    Syntax{StepKind::open_library, {"dlopen"}},
    Syntax{StepKind::close_library, {"dlclose"}},
};

constexpr auto step_names = [] {
  std::array<std::string_view, syntaxes.size()> names;
  std::ranges::transform(syntaxes, names.begin(), [](const Syntax& one) { return one.keys[0]; });
  return names;
}();

bool stands_alone(StepKind kind) {
  constexpr std::array kinds{StepKind::ret,   StepKind::sample,           StepKind::throw_exception,
                             StepKind::yield, StepKind::zero_length_call, StepKind::join,
                             StepKind::exit};
  return std::ranges::find(kinds, kind) != kinds.end();
}

const Syntax& syntax_of(const Value& step) {
  if (step.is(YamlNode::Kind::scalar)) {
    if (step.text().find(':') != std::string::npos) step.fail("put a space after the ':'");
    const Syntax& syntax = syntaxes.at(step.choice("step", step_names));
    if (!stands_alone(syntax.kind)) {
      step.fail(fmt::format("'{0}' needs a value, as in '{0}: ...'", syntax.keys[0]));
    }
    return syntax;
  }
  const Syntax* found = nullptr;
  const auto entries = step.entries();
  for (const auto& [key, value] : entries) {
    const auto position = find_choice(key.text(), step_names);
    if (position && found != nullptr) {
      key.fail(fmt::format("'{}' and '{}' are two steps; start each with its own '- '",
                           found->keys[0], key.text()));
    }
    if (position) found = &syntaxes.at(*position);
  }
  if (entries.empty()) step.fail("expected a step, such as 'work: 100'");
  return found != nullptr ? *found : syntaxes.at(entries[0].first.choice("step", step_names));
}

/// `f`, `[f, g]` or `{f: 3, g: 1}`.
std::vector<Callee> parse_callees(const Value& value) {
  std::vector<Callee> callees;
  if (value.is(YamlNode::Kind::map)) {
    for (const auto& [name, weight] : value.entries()) {
      callees.push_back({name.name(), weight.count(1, max_weight)});
    }
  } else {
    for (const Value& name : value.items()) callees.push_back({name.name()});
  }
  if (callees.empty()) value.fail("expected the name of a function");
  return callees;
}

void parse_call(const Value& value, const Fields& fields, Step& step) {
  step.callees = parse_callees(value);
  if (!value.is(YamlNode::Kind::scalar)) step.via = Step::Via::pointer;
  if (const auto depth = fields["depth"]) step.amount = depth->range(1, limits::stack_depth);
  const auto via = fields["via"];
  if (!via) return;
  static constexpr std::array<std::string_view, 3> ways{"direct", "pointer", "retpoline"};
  step.via = static_cast<Step::Via>(via->choice("way to call", ways));
  if (step.via == Step::Via::direct && step.callees.size() > 1) {
    via->fail("a direct call has one target; use 'pointer' or 'retpoline'");
  }
}

Range parse_iterations(const Value& value) {
  constexpr std::array<std::string_view, 1> endless{"forever"};
  if (value.is(YamlNode::Kind::scalar) && find_choice(value.text(), endless)) {
    return {forever, forever};
  }
  return value.range(0, limits::instructions);
}

Steps parse_nested(const std::optional<Value>& list, unsigned nesting);

/// Reads the value of the step's own key.
void parse_operand(const Value& value, const Fields& fields, unsigned nesting, Step& step) {
  switch (step.kind) {
    case StepKind::work:
    case StepKind::syscall: step.amount = value.range(1, limits::instructions); break;
    case StepKind::allocate: step.amount = value.range(0, limits::alloca_bytes); break;
    case StepKind::call:
    case StepKind::tail_call:
    case StepKind::recurse: parse_call(value, fields, step); break;
    case StepKind::loop: step.amount = parse_iterations(value); break;
    case StepKind::branch: step.chance = Chance(value.share()); break;
    case StepKind::try_block:
    case StepKind::fork: step.body = parse_nested(value, nesting); break;
    case StepKind::thread:
      step.name = value.name();
      step.amount = {1, 1};
      if (const auto count = fields["count"]) step.amount = count->range(1, limits::live_threads);
      break;
    default:
      if (!stands_alone(step.kind)) {
        step.name = value.name();
      } else if (!value.is(YamlNode::Kind::null)) {
        value.fail("this step takes no value");
      }
  }
}

Step parse_step(const Value& value, unsigned nesting) {
  const Syntax& syntax = syntax_of(value);
  Step step{.kind = syntax.kind, .place = value.place()};
  if (value.is(YamlNode::Kind::scalar)) return step;
  const Fields fields = value.fields(syntax.allowed_keys());
  parse_operand(fields.required(syntax.keys[0]), fields, nesting, step);
  if (const auto rate = fields["mispredict"]) step.mispredict = Chance(rate->share());
  for (const char* key : {"do", "then"}) {
    if (fields[key]) step.body = parse_nested(fields[key], nesting);
  }
  for (const char* key : {"else", "catch"}) {
    if (fields[key]) step.otherwise = parse_nested(fields[key], nesting);
  }
  return step;
}

Steps parse_nested(const std::optional<Value>& list, unsigned nesting) {
  if (!list) return {};
  // Aliases can nest deeper than the text does.
  if (nesting > limits::nesting)
    list->fail(fmt::format("nested more than {} deep", limits::nesting));
  Steps steps;
  for (const Value& item : list->items()) {
    if (item.is(YamlNode::Kind::list)) {
      std::ranges::move(parse_nested(item, nesting + 1), std::back_inserter(steps));
    } else {
      item.spend(step_cost);
      steps.push_back(parse_step(item, nesting + 1));
    }
  }
  return steps;
}

}  // namespace

Steps parse_steps(const std::optional<Value>& list) { return parse_nested(list, 0); }

}  // namespace lbrsim::sim
