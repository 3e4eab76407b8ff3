#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text/numbers.hpp"
#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t max_generated_functions = 100'000;

void append_steps(Steps more, Steps& steps) { std::ranges::move(more, std::back_inserter(steps)); }

std::multimap<std::uint64_t, Value> steps_by_link(const std::optional<Value>& map,
                                                  std::uint64_t length) {
  std::multimap<std::uint64_t, Value> result;
  if (!map) return result;
  for (const auto& [link, steps] : map->entries()) result.emplace(link.count(1, length), steps);
  return result;
}

void append_steps_of(std::uint64_t link, const std::multimap<std::uint64_t, Value>& by_link,
                     Steps& steps) {
  const auto [first, last] = by_link.equal_range(link);
  for (auto entry = first; entry != last; ++entry) append_steps(parse_steps(entry->second), steps);
}

/// Functions in layers, where each calls only into the next layer, so the graph has no cycles.
class GraphGenerator {
 public:
  GraphGenerator(const Name& name, const Value& settings)
      : name_(name),
        settings_(settings),
        fields_(settings.fields({"functions", "layers", "calls", "branching", "work", "indirect",
                                 "tail_calls", "seed", "frame_pointer"})),
        size_(fields_.required("functions").count(2, max_generated_functions)),
        layers_(std::min<std::uint64_t>(size_, 40)),
        random_(fields_["seed"] ? fields_.required("seed").count(0, forever) : 1, name.text) {
    if (const auto value = fields_["layers"]) layers_ = value->count(2, size_);
    if (const auto value = fields_["calls"]) calls_ = value->range(1, 100);
    if (const auto value = fields_["work"]) work_ = value->range(1, limits::instructions);
    if (const auto value = fields_["indirect"]) indirect_ = Chance(value->share());
    if (const auto value = fields_["tail_calls"]) tail_calls_ = Chance(value->share());
    if (const auto value = fields_["branching"]) {
      branching_ = parse_real(value->text()).value_or(0);
      if (branching_ <= 0) value->fail("expected a number above 0, such as 1.1");
    }
  }

  void generate(std::vector<Function>& functions) {
    const auto frame_pointer = parse_frame_pointer(fields_);
    for (std::uint64_t layer = 0; layer < layers_; ++layer) {
      for (std::uint64_t number = first_of(layer); number < first_of(layer + 1); ++number) {
        functions.push_back(
            {.name = name_of(number), .frame_pointer = frame_pointer, .steps = steps_in(layer)});
      }
    }
  }

 private:
  /// Layer 0 is the root alone; the others share the remaining functions evenly.
  std::uint64_t first_of(std::uint64_t layer) const {
    return layer == 0 ? 0 : 1 + (layer - 1) * (size_ - 1) / (layers_ - 1);
  }

  Name name_of(std::uint64_t number) const {
    return {number == 0 ? name_.text : fmt::format("{}_{}", name_.text, number), name_.place};
  }

  Steps steps_in(std::uint64_t layer) {
    const std::uint64_t work = random_.draw(work_);
    Steps steps{{.kind = Step::Kind::work, .place = name_.place, .amount = {work, work}}};
    const std::uint64_t call_count = layer + 1 == layers_ ? 0 : random_.draw(calls_);
    settings_.spend(step_cost * (2 + 2 * call_count));
    for (std::uint64_t call = 1; call <= call_count; ++call) {
      const bool is_tail_call = call == call_count && random_.draw(tail_calls_);
      steps.push_back(
          {.kind = Step::Kind::branch,
           .place = name_.place,
           .chance = Chance(std::min(1.0, branching_ / static_cast<double>(call_count))),
           .body = {
               call_into(layer + 1, is_tail_call ? Step::Kind::tail_call : Step::Kind::call)}});
    }
    return steps;
  }

  Step call_into(std::uint64_t layer, Step::Kind kind) {
    Step call{.kind = kind, .place = name_.place};
    if (random_.draw(indirect_)) call.via = Step::Via::pointer;
    for (auto left = call.via == Step::Via::direct ? 1 : random_.draw({2, 4}); left > 0; --left) {
      const std::uint64_t number = random_.draw({first_of(layer), first_of(layer + 1) - 1});
      call.callees.push_back({name_of(number), random_.draw({1, 9})});
    }
    return call;
  }

  Name name_;
  Value settings_;
  Fields fields_;
  std::uint64_t size_;
  std::uint64_t layers_;
  Random random_;
  Range calls_{1, 3};
  Range work_{10, 200};
  double branching_ = 1.1;
  Chance indirect_{0.15};
  Chance tail_calls_{0.05};
};

}  // namespace

void expand_chain(const Name& name, const Value& settings, std::vector<Function>& functions) {
  const Fields fields = settings.fields({"length", "each", "down", "up", "leaf", "frame_pointer"});
  const auto frame_pointer = parse_frame_pointer(fields);
  const std::uint64_t length = fields.required("length").count(1, max_generated_functions);
  const auto down = steps_by_link(fields["down"], length);
  const auto up = steps_by_link(fields["up"], length);
  const auto link_name = [&](std::uint64_t link) {
    return Name{name.text + std::to_string(link), name.place};
  };
  settings.spend(2 * step_cost * length);
  for (std::uint64_t link = 1; link <= length; ++link) {
    Steps steps = parse_steps(fields["each"]);
    append_steps_of(link, down, steps);
    if (link == length) {
      append_steps(parse_steps(fields["leaf"]), steps);
    } else {
      steps.push_back(
          {.kind = Step::Kind::call, .place = name.place, .callees = {{link_name(link + 1)}}});
    }
    append_steps_of(link, up, steps);
    functions.push_back(
        {.name = link_name(link), .frame_pointer = frame_pointer, .steps = std::move(steps)});
  }
}

void expand_graph(const Name& name, const Value& settings, std::vector<Function>& functions) {
  GraphGenerator(name, settings).generate(functions);
}

}  // namespace lbrsim::sim
