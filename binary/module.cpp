#include "binary/module.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "binary/code/instruction.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

using Kind = ModuleIdentity::Kind;

/// The dynamic linker's entry code has no unwind entry, and is shorter than this.
constexpr std::uint64_t entry_code_bytes = 128;

/// A debug file keeps its sections' addresses, but not their place in the mapped file. Linkers put
/// code at the same distance from the first segment in both.
std::optional<LinkAddress> link_address_by_layout(const ElfFile& debug_file, FileOffset offset) {
  if (debug_file.segments().empty()) return std::nullopt;
  return debug_file.segments().front().address + raw(offset);
}

/// Whether another function starts at `address`, which is past the entry point. glibc's linker has
/// a label in the middle of its entry code.
bool starts_other_function(LinkAddress address, const SymbolTable& symbols) {
  const Symbol* symbol = symbols.find(address);
  return symbol != nullptr && symbol->range.start == address &&
         symbol->linker_name != "_dl_start_user";
}

/// Where entry code without unwind rules ends: nothing called it, so it runs straight on until it
/// leaves for good. What follows may have no rules either, and is no root.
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

}  // namespace

std::string Module::short_name() const {
  return identity_.path.substr(identity_.path.rfind('/') + 1);
}

bool Module::is_kernel() const {
  return identity_.kind == Kind::kernel || identity_.kind == Kind::kernel_module;
}

const FoundFiles& Module::files() {
  if (files_) return *files_;
  const bool has_file = identity_.kind == Kind::file || identity_.kind == Kind::kernel;
  return files_.emplace(has_file ? find_files(identity_.path, identity_.build_id, *search_)
                                 : FoundFiles{});
}

const UnwindTable* Module::unwind_table() {
  if (!unwind_table_ && code() != nullptr) unwind_table_.emplace(*code());
  return unwind_table_ ? &*unwind_table_ : nullptr;
}

const SymbolTable& Module::symbols() {
  return symbols_ ? *symbols_ : symbols_.emplace(load_symbols());
}

std::vector<Symbol> Module::load_symbols() {
  if (identity_.kind == Kind::jit) {
    std::vector<Symbol> symbols = read_jit_map(search_->capture_folder + "/" + short_name());
    if (symbols.empty()) symbols = read_jit_map(search_->symfs + identity_.path);
    return symbols;
  }
  if (is_kernel()) return load_kernel_symbols();
  if (!files().symbols) return {};
  std::vector<Symbol> symbols = read_elf_symbols(*files().symbols);
  if (code() != nullptr) std::ranges::move(read_plt_symbols(*code()), std::back_inserter(symbols));
  return symbols;
}

std::vector<Symbol> Module::load_kernel_symbols() {
  std::vector<Symbol> symbols =
      read_kallsyms(find_kallsyms(identity_.build_id, *search_), identity_.kallsyms_tag);
  if (symbols.empty() && files().symbols) symbols = read_elf_symbols(*files().symbols);
  const auto anchor = std::ranges::find(symbols, identity_.anchor_symbol, &Symbol::linker_name);
  if (anchor != symbols.end() && raw(identity_.anchor) != 0) {
    kernel_slide_ = raw(identity_.anchor) - raw(anchor->range.start);
  }
  return symbols;
}

std::vector<SourceLine> Module::lines_at(LinkAddress address) {
  if (!source_table_ && files().lines) source_table_.emplace(*files().lines);
  return source_table_ ? source_table_->lines_at(address) : std::vector<SourceLine>();
}

std::optional<LinkAddress> Module::link_address(FileOffset offset) {
  switch (identity_.kind) {
    case Kind::jit:
    case Kind::kernel_module: return LinkAddress{raw(offset)};
    case Kind::kernel:
      symbols();  // sets the slide
      return LinkAddress{raw(offset) - kernel_slide_};

    case Kind::file: break;
  }
  if (code() != nullptr) return code()->link_address(offset);
  return files().symbols ? link_address_by_layout(*files().symbols, offset) : std::nullopt;
}

bool Module::is_root(LinkAddress address) {
  const UnwindTable* table = unwind_table();
  if (table == nullptr || is_kernel()) return false;
  if (const auto rule = table->rule_at(address)) return rule->is_root;
  const LinkAddress entry = code()->entry();
  return raw(entry) != 0 && address - entry < entry_code_bytes &&
         address < end_of_entry_code(*code(), *table, symbols());
}

std::string Module::problem() {
  if (identity_.kind == Kind::file ? files().symbols != nullptr : !symbols().symbols().empty()) {
    return "";
  }
  if (is_mismatched()) {
    return fmt::format("recorded with build id {}, but {}; it is not used", identity_.build_id,
                       files().mismatch);
  }
  return is_kernel() ? "no symbols for this kernel; pass --kallsyms" : "not found";
}

}  // namespace lbrsim::binary
