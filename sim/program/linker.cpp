#include "sim/program/linker.hpp"

#include <fmt/core.h>

#include "base/text/choice.hpp"

namespace lbrsim::sim {

Linker::Linker(const Scenario& scenario, const Binary& executable, Assembler& assembler)
    : scenario_(&scenario), assembler_(&assembler), binaries_{&executable} {
  for (const Binary& library : scenario.libraries) binaries_.push_back(&library);
  for (const Binary* binary : binaries_) {
    for (const Function& function : binary->functions) {
      const Name& name = function.name;
      const auto [entry, is_new] =
          functions_.try_emplace(name.text, Definition{assembler.new_label(), binary, name.place});
      if (is_new) continue;
      scenario.fail(name.place, fmt::format("the function '{}' is also defined on line {}",
                                            name.text, entry->second.place.line));
    }
  }
  if (!functions_.contains(executable.entry.text) && executable.entry.text == "main") {
    scenario.fail(
        executable.entry.place,
        "there is no function 'main'; add one under 'functions', or name another with 'entry'");
  }
}

const Linker::Definition& Linker::definition(const Name& name) const {
  const auto found = functions_.find(name.text);
  if (found != functions_.end()) return found->second;
  std::vector<std::string_view> names;
  names.reserve(functions_.size());
  for (const auto& entry : functions_) names.push_back(entry.first);
  scenario_->fail(name.place, unknown_choice_message("function", name.text, names));
}

Label Linker::pointer_to(const Name& name) {
  if (scenario_->machine.pointer_tables) assembler_->image().pointed_at.insert(name.text);
  return function(name);
}

Label Linker::direct_target(const Name& name, const Binary& caller) {
  const Definition& target = definition(name);
  if (target.binary == &caller) return target.label;
  if (!stubs_.contains(name.text)) stubs_[name.text] = assembler_->new_label();
  return stubs_[name.text];
}

void Linker::emit_plt() {
  std::vector<std::pair<Label, Label>> stubs;
  for (const auto& [name, stub] : stubs_) {
    assembler_->image().imports.push_back(name);
    stubs.emplace_back(stub, functions_.at(name).label);
  }
  assembler_->add_plt(stubs);
  stubs_.clear();
}

std::size_t Linker::index_among(const std::vector<Binary>& binaries, std::string_view what,
                                const Name& name) const {
  std::vector<std::string_view> names;
  for (const Binary& binary : binaries) {
    if (binary.name.text == name.text) return names.size();
    names.push_back(binary.name.text);
  }
  if (names.empty()) scenario_->fail(name.place, fmt::format("the scenario has no {}", what));
  scenario_->fail(name.place, unknown_choice_message(what, name.text, names));
}

std::size_t Linker::program_index(const Name& name) const {
  return index_among(scenario_->programs, "program", name);
}

std::size_t Linker::library_index(const Name& name) const {
  return 1 + index_among(scenario_->libraries, "library", name);
}

std::uint64_t Linker::jump_buffer(const Name& name) {
  return jump_buffers_.try_emplace(name.text, jump_buffers_.size() + 1).first->second;
}

}  // namespace lbrsim::sim
