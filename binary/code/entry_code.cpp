#include "binary/code/entry_code.hpp"

#include <algorithm>

#include "binary/code/instruction.hpp"

namespace lbrsim::binary {
namespace {

/// Whether another function starts at `address`, which is past the entry point. glibc's linker has
/// a label in the middle of its entry code.
bool starts_other_function(LinkAddress address, const SymbolTable& symbols) {
  const Symbol* symbol = symbols.find(address);
  return symbol != nullptr && symbol->range.start == address &&
         symbol->linker_name != "_dl_start_user";
}

}  // namespace

LinkAddress end_of_entry_code(const ElfFile& elf, const UnwindTable& table,
                              const SymbolTable& symbols) {
  LinkAddress limit = elf.entry() + entry_code_bytes;
  std::optional<LinkAddress> after_first_call;
  LinkAddress at = elf.entry();
  while (at < limit && !table.function_at(at)) {
    const auto instruction = decode_instruction(elf.bytes_at(at), raw(at));
    if (!instruction) break;
    const Flow flow = instruction->flow;
    // Only a function returns, so one of the calls did not, and the walk has run on into it.
    if (flow == Flow::ret) return after_first_call.value_or(elf.entry());
    at = at + instruction->length;
    if (flow == Flow::jump || flow == Flow::stop || flow == Flow::syscall) break;
    if (starts_other_function(at, symbols)) break;
    if (flow != Flow::call) continue;
    if (!after_first_call) after_first_call = at;
    const LinkAddress callee{instruction->target.value_or(0)};
    if (callee >= at) limit = std::min(limit, callee);
  }
  return at;
}

}  // namespace lbrsim::binary
