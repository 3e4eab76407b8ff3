#include "replay/stitch/infer/code/code_facts.hpp"

#include <elf.h>

#include <algorithm>
#include <atomic>
#include <future>

namespace lbrsim::replay::infer {
namespace {

constexpr std::uint64_t stack_alignment = 16;
constexpr std::uint64_t most_stub_bytes = 16;

bool has_x86_code(binary::Module* module) {
  return module != nullptr && !module->is_kernel() && module->code() != nullptr &&
         module->code()->machine() == EM_X86_64;
}

/// How far the entry code has moved the stack pointer by `address`. Its unwind rules do not say.
std::uint32_t entry_frame_bytes(const binary::ElfFile& elf, LinkAddress address) {
  std::int64_t bytes = 0;
  LinkAddress at = elf.entry();
  while (at < address) {
    const auto instruction = binary::decode_instruction(elf.bytes_at(at), raw(at));
    if (!instruction) break;
    bytes += instruction->stack_growth;
    if (instruction->stack_write == binary::StackWrite::resize)
      bytes += static_cast<std::int64_t>(static_cast<std::uint64_t>(-bytes) % stack_alignment);
    at = at + instruction->length;
  }
  return at == address && bytes >= 0 ? static_cast<std::uint32_t>(bytes) : CodeFacts::unknown_size;
}

}  // namespace

bool CodeFacts::is_loader(const binary::Module* module) {
  return module != nullptr && module->short_name().starts_with("ld-");
}

CodeFacts::Binary::Binary(binary::Module& scanned, const binary::UnwindTable& unwind)
    : module(&scanned),
      graph(*scanned.code(), unwind),
      frame_sizes(*scanned.code(), unwind),
      procedures(graph.nodes().size(), no_procedure) {
  // The C library's own routines say nothing until something else calls them.
  const bool is_c_library = graph.exported("__libc_start_main").has_value() || is_loader(&scanned);
  for (const binary::CallGraph::Node& node : graph.nodes()) {
    const auto is_used = [&] {
      return !node.jumped_from.empty() ||
             std::ranges::any_of(node.call_sites,
                                 [&](LinkAddress site) { return !scanned.is_root(site); });
    };
    shows_no_pointers = shows_no_pointers && !node.address_taken;
    if (node.switches_stacks && !node.unwinds && !is_c_library && is_used())
      switchers.push_back(static_cast<binary::CallGraph::Index>(&node - graph.nodes().data()));
    pointer_call_count += node.pointer_calls.size();
  }
  if (const auto stub = is_c_library ? std::nullopt : graph.imported("makecontext"))
    switchers.push_back(*stub);
}

void CodeFacts::scan(std::span<binary::Module* const> modules) {
  std::vector<binary::Module*> waiting;
  for (binary::Module* module : modules) {
    if (binaries_by_module_.try_emplace(module).second && has_x86_code(module))
      waiting.push_back(module);
  }
  std::ranges::stable_sort(waiting, std::greater(),
                           [](binary::Module* module) { return module->code()->content().size(); });
  std::vector<std::unique_ptr<Binary>> scanned(waiting.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t number = 0; (number = next++) < waiting.size();) {
      scanned[number] =
          std::make_unique<Binary>(*waiting[number], *waiting[number]->unwind_table());
    }
  };
  auto helper = std::async(
      waiting.size() > 1 ? std::launch::async | std::launch::deferred : std::launch::deferred,
      work);
  work();
  helper.get();
  for (std::unique_ptr<Binary>& binary : scanned) add(std::move(binary));
}

void CodeFacts::add(std::unique_ptr<Binary> scanned) {
  reaches_.clear();
  callers_.clear();
  jumps_.clear();
  leading_calls_.clear();
  binaries_by_module_[scanned->module] = scanned.get();
  binaries_.push_back(std::move(scanned));
}

CodeFacts::Binary* CodeFacts::binary_of(binary::Module* module) {
  if (!binaries_by_module_.contains(module)) scan({&module, 1});
  return binaries_by_module_[module];
}

const binary::CallGraph::Node* CodeFacts::node_of(ProcedureId procedure) const {
  const Procedure& known = procedures_[index(procedure)];
  return known.binary == nullptr ? nullptr : &known.binary->graph[known.node];
}

ProcedureId CodeFacts::procedure_for(Binary& binary, binary::CallGraph::Index node) {
  ProcedureId& procedure = binary.procedures[node];
  if (procedure == no_procedure) {
    procedure = ProcedureId{static_cast<std::uint32_t>(procedures_.size())};
    procedures_.push_back({binary.module, &binary, node});
  }
  return procedure;
}

ProcedureId CodeFacts::find_procedure(LocationId location) {
  if (index(location) >= procedures_at_.size())
    procedures_at_.resize(locations_->size(), no_procedure);
  ProcedureId& procedure = procedures_at_[index(location)];
  const Location where = (*locations_)[location];
  Binary* binary = binary_of(where.module);
  const auto address = binary == nullptr ? std::nullopt : where.module->link_address(where.offset);
  if (const auto node = address ? binary->graph.find(*address) : std::nullopt)
    return procedure = procedure_for(*binary, *node);
  procedures_.push_back({where.module});
  return procedure = ProcedureId{static_cast<std::uint32_t>(procedures_.size() - 1)};
}

LocationId CodeFacts::locate(ProcedureId procedure, LinkAddress address) {
  binary::Module* module = module_of(procedure);
  return locations_->intern({module, module->code()->file_offset(address).value_or(FileOffset{})});
}

std::optional<binary::Instruction> CodeFacts::instruction_at(LocationId location) {
  const Location where = (*locations_)[location];
  if (binary_of(where.module) == nullptr) return std::nullopt;
  const auto address = where.module->link_address(where.offset);
  if (!address) return std::nullopt;
  return binary::decode_instruction(where.module->code()->bytes_at(*address), raw(*address));
}

std::uint32_t CodeFacts::frame_bytes_at(Binary& binary, ProcedureId procedure,
                                        LinkAddress address) const {
  const binary::CallGraph::Node* node = node_of(procedure);
  const auto host = node != nullptr && node->jumped_from.size() == 1
                        ? std::optional(binary.graph[node->jumped_from.front()].range.start)
                        : std::nullopt;
  if (const auto size = binary.frame_sizes.at(address, host); size && *size < unknown_size)
    return static_cast<std::uint32_t>(*size);
  // The unwind rule of a PLT is a formula, but a stub's jump has only the return address below it.
  const bool is_stub_start = node != nullptr && address == node->range.start &&
                             node->jumps_to.size() == 1 && node->range.size() <= most_stub_bytes;
  return is_stub_start ? return_address_bytes : unknown_size;
}

CodeFacts::Place CodeFacts::examine(LocationId location) {
  constexpr std::uint64_t most_entry_bytes = 256;
  const Location where = (*locations_)[location];
  Place place{.procedure = procedure_at(location),
              .is_root = locations_->is_root(location),
              .is_in_loader = is_loader(where.module),
              .is_examined = true};
  Binary* binary = binary_of(where.module);
  if (const auto address =
          binary == nullptr ? std::nullopt : where.module->link_address(where.offset)) {
    const binary::ElfFile& elf = *where.module->code();
    if (!place.is_root) {
      place.frame_bytes = frame_bytes_at(*binary, place.procedure, *address);
    } else {
      place.frame_bytes =
          *address - elf.entry() < most_entry_bytes ? entry_frame_bytes(elf, *address) : 0;
    }
  }
  if (index(location) >= places_.size()) places_.resize(locations_->size());
  return places_[index(location)] = place;
}

}  // namespace lbrsim::replay::infer
