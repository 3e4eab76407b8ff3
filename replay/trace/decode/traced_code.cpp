#include "replay/trace/decode/traced_code.hpp"

#include <fmt/core.h>

#include "binary/code/instruction.hpp"

namespace lbrsim::replay {
namespace {

/// Code that switches stacks is written by hand, and short.
constexpr std::uint64_t max_switching_bytes = 1024;

BranchType branch_type_of(const binary::Instruction& instruction) {
  using binary::Flow;
  if (instruction.is_far) {
    return instruction.flow == Flow::ret ? BranchType::exception_return : BranchType::syscall;
  }
  switch (instruction.flow) {
    case Flow::call: return instruction.target ? BranchType::call : BranchType::indirect_call;
    case Flow::jump: return instruction.target ? BranchType::jump : BranchType::indirect_jump;
    case Flow::conditional_jump:
      return instruction.is_transactional ? BranchType::unknown : BranchType::conditional;
    case Flow::ret: return BranchType::ret;
    default: return BranchType::unknown;
  }
}

/// The first instruction of a function that sets the stack pointer in that way.
std::optional<LinkAddress> find_stack_write(const binary::ElfFile& file, LinkRange function,
                                            binary::StackWrite write) {
  if (function.size() > max_switching_bytes) return std::nullopt;
  for (LinkAddress address = function.start; address < function.end;) {
    const auto instruction = binary::decode_instruction(file.bytes_at(address), raw(address));
    if (!instruction) break;
    if (instruction->stack_write == write) return address;
    address = address + instruction->length;
  }
  return std::nullopt;
}

std::optional<LinkRange> function_around(binary::Module& module, LinkAddress address) {
  if (const binary::Symbol* symbol = module.symbols().find(address)) return symbol->range;
  const binary::UnwindTable* table = module.unwind_table();
  return table != nullptr ? table->function_at(address) : std::nullopt;
}

}  // namespace

TracedInstruction TracedCode::describe(LocationId id) {
  const Location location = (*locations_)[id];
  const Description description = locations_->describe(id);
  const Function& function = locations_->function(description.function);
  const auto [path, is_new] = module_paths_.try_emplace(location.module);
  if (is_new) path->second = locations_->module_path(id);
  TracedInstruction result{{.symbol = function.has_symbol ? function.name : std::string_view(),
                            .symbol_offset = description.symbol_offset,
                            .module = path->second,
                            .offset = location.offset}};
  if (!description.link_address || location.module->code() == nullptr) return result;

  const LinkAddress address = *description.link_address;
  result.place.is_root = locations_->is_root(id);
  if (const auto range = function_around(*location.module, address)) {
    const FunctionFacts facts = facts_of(function, *range);
    result.place.function = facts.number;
    result.place.role = facts.role;
    result.place.is_between_stacks = facts.stack_switch && address > *facts.stack_switch;
    result.place.starts_function =
        address == range->start && without_cold_suffix(function.name) == function.name;
  }
  if (const auto decoded =
          binary::decode_instruction(location.module->code()->bytes_at(address), 0)) {
    result.length = decoded->length;
    result.type = branch_type_of(*decoded);
    result.distance = decoded->target;
  }
  return result;
}

TracedCode::FunctionFacts TracedCode::facts_of(const Function& function, LinkRange range) {
  const auto [entry, is_new] = functions_.try_emplace(&function);
  FunctionFacts& facts = entry->second;
  if (!is_new) return facts;
  facts.number = numbers_
                     .try_emplace({function.module, without_cold_suffix(function.name)},
                                  static_cast<std::uint32_t>(functions_.size()))
                     .first->second;
  if (function.has_symbol) facts.role = role_by_name(function.name);
  const auto loaded = find_stack_write(*function.module->code(), range, binary::StackWrite::load);
  const auto copied = find_stack_write(*function.module->code(), range, binary::StackWrite::copy);
  if (facts.role == StackRole::switches) facts.stack_switch = loaded ? loaded : copied;
  // A stripped binary hides the names, but not what the code does.
  if (facts.role == StackRole::plain && (loaded || copied))
    facts.role = loaded ? StackRole::switches : StackRole::unwinds;
  return facts;
}

std::string missing_code_at(const TracePoint& point) {
  return point.place->module == unknown_place.module
             ? fmt::format("nothing is mapped at {:#x}", raw(point.address))
             : fmt::format("the code of {} is not at hand", point.place->module);
}

}  // namespace lbrsim::replay
