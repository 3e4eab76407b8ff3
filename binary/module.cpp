#include "binary/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "binary/code/entry_code.hpp"
#include "binary/elf/mini_debug_info.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

using Kind = ModuleIdentity::Kind;

/// A debug file keeps its segments' addresses, but not their places in the mapped file. Linkers put
/// each at the next place that is aligned as its address is.
std::optional<LinkAddress> link_address_by_layout(const ElfFile& debug_file, FileOffset offset) {
  std::optional<FileOffset> end;
  for (const Segment& segment : debug_file.segments()) {
    const std::uint64_t alignment = std::max<std::uint64_t>(segment.alignment, 1);
    const FileOffset start =
        end ? *end + (raw(segment.address) - raw(*end)) % alignment : segment.offset;
    if (offset - start < segment.memory_size) return segment.address + (offset - start);
    end = start + segment.memory_size;
  }
  return std::nullopt;
}

bool has_symbol_table(const FoundFiles& files) {
  return files.symbols && files.symbols->section(".symtab") != nullptr;
}

}  // namespace

std::string Module::short_name() const {
  return identity_.path.substr(identity_.path.rfind('/') + 1);
}

bool Module::is_kernel() const {
  return identity_.kind != Kind::file && identity_.kind != Kind::jit;
}

FoundFiles& Module::files() {
  if (files_) return *files_;
  const bool has_file = identity_.kind == Kind::file || identity_.kind == Kind::kernel;
  return files_.emplace(has_file ? find_files(identity_.path, identity_.build_id, *search_)
                                 : FoundFiles{});
}

const ElfFile* Module::find_code() {
  is_needed_ = true;
  if (!files().code && identity_.kind == Kind::file && !std::exchange(has_asked_for_code_, true))
    fetch_into(files(), {identity_.build_id, false, short_name()}, *search_);
  return code_ = fails_trial() ? nullptr : files().code.get();
}

void Module::fetch_debug_file() {
  if (std::exchange(has_asked_for_debug_file_, true)) return;
  if (identity_.kind != Kind::file && identity_.kind != Kind::kernel) return;
  const std::string& build_id = files().code ? files().code->build_id() : identity_.build_id;
  fetch_into(files(), {build_id, true, short_name()}, *search_);
}

void Module::try_by(const SeenBranch& branch) {
  const ElfFile* file = files().code.get();
  if (file != nullptr && BranchFit::can_judge(*file)) fit_.add(*file, branch);
}

bool Module::fails_trial() {
  if (trial_ != Trial::must_fit) return fit_.refutes();
  return files().code && BranchFit::can_judge(*files().code) && !fit_.confirms();
}

bool Module::is_used_unchecked() const {
  return trial_ != Trial::none && identity_.build_id.empty() && identity_.path.starts_with('/') &&
         code_ != nullptr && symbols_ && fit_.sites() == 0;
}

const UnwindTable* Module::unwind_table() {
  if (!unwind_table_ && code() != nullptr) unwind_table_.emplace(*code());
  return unwind_table_ ? &*unwind_table_ : nullptr;
}

const SymbolTable& Module::symbols() {
  return symbols_ ? *symbols_ : symbols_.emplace(load_symbols(), search_->demangles);
}

std::string Module::name_of(const Symbol& symbol) const {
  return search_->demangles ? demangle(symbol.linker_name) : symbol.linker_name;
}

std::vector<Symbol> Module::load_symbols() {
  switch (identity_.kind) {
    case Kind::file: return load_file_symbols();
    case Kind::kernel:
    case Kind::kernel_module: return load_kernel_symbols();
    case Kind::kernel_symbol:
      // Its mapping sets its end.
      return {
          {{LinkAddress{raw(identity_.anchor)}, LinkAddress{~std::uint64_t{0}}}, identity_.path}};
    case Kind::jit: break;
  }
  std::vector<Symbol> symbols = read_jit_map(search_->capture_folder + "/" + short_name());
  if (symbols.empty()) symbols = read_jit_map(search_->symfs + identity_.path);
  return symbols;
}

std::vector<Symbol> Module::load_file_symbols() {
  const ElfFile* file = code();
  if (file == nullptr && fails_trial()) return {};
  std::unique_ptr<ElfFile> packed;
  if (!has_symbol_table(files()) && file != nullptr &&
      file->section(mini_debug_section) != nullptr) {
    packed = unpack_mini_debug_info(*file);
    if (!packed) {
      files().warnings.push_back(
          fmt::format("{}: its {} is damaged", file->path(), mini_debug_section));
    }
  }
  if (!has_symbol_table(files()) && !packed) fetch_debug_file();
  if (!files().symbols) return {};
  std::vector<Symbol> symbols = read_elf_symbols(*files().symbols);
  if (packed) std::ranges::move(read_elf_symbols(*packed), std::back_inserter(symbols));
  if (file != nullptr)
    std::ranges::move(read_plt_symbols(*file, symbols), std::back_inserter(symbols));
  return symbols;
}

std::vector<Symbol> Module::load_kernel_symbols() {
  std::vector<Symbol> symbols =
      read_kallsyms(find_kallsyms(identity_.build_id, *search_), identity_.kallsyms_tag);
  if (symbols.empty() && !has_symbol_table(files())) fetch_debug_file();
  if (symbols.empty() && files().symbols) symbols = read_elf_symbols(*files().symbols);
  const auto anchor = std::ranges::find(symbols, identity_.anchor_symbol, &Symbol::linker_name);
  if (anchor != symbols.end() && raw(identity_.anchor) != 0) {
    kernel_slide_ = raw(identity_.anchor) - raw(anchor->range.start);
  }
  return symbols;
}

std::vector<SourceLine> Module::lines_at(LinkAddress address) {
  is_needed_ = true;
  // The kernel's DWARF runs to gigabytes, and is not fetched for its lines alone.
  if (!files().lines && !is_kernel()) fetch_debug_file();
  if (!source_table_ && files().lines) {
    FoundFiles shared = find_shared_debug_file(*files().lines, *search_);
    std::ranges::move(shared.warnings, std::back_inserter(files().warnings));
    shared_dwarf_ = shared.lines;
    source_table_.emplace(*files().lines, shared_dwarf_.get(), search_->demangles);
  }
  return source_table_ ? source_table_->lines_at(address) : std::vector<SourceLine>();
}

std::optional<LinkAddress> Module::link_address(FileOffset offset) {
  switch (identity_.kind) {
    case Kind::jit:
    case Kind::kernel_symbol:
    case Kind::kernel_module: return LinkAddress{raw(offset)};
    case Kind::kernel:
      symbols();  // sets the slide
      return LinkAddress{raw(offset) - kernel_slide_};

    case Kind::file: break;
  }
  const ElfFile* file = code();
  if (fails_trial()) return std::nullopt;
  if (file != nullptr) return file->link_address(offset);
  if (!files().symbols) fetch_debug_file();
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

std::string Module::misfit_text() const {
  return fmt::format("{} of the {} branch sites recorded in it {} not fit the file at this path",
                     fit_.misfits(), fit_.sites(), fit_.misfits() == 1 ? "does" : "do");
}

std::string Module::problem() {
  if (fit_.refutes()) {
    return misfit_text() + (symbols_ ? "; it was used until that showed" : "; it is not used");
  }
  if (fails_trial()) {
    return "it has no recorded build id, other files here are other builds, and no recorded branch "
           "confirms this one; it is not used";
  }
  if (identity_.kind == Kind::file ? files().symbols != nullptr : !symbols().symbols().empty()) {
    return "";
  }
  if (is_mismatched()) {
    return fmt::format("recorded with build id {}, but {}; it is not used", identity_.build_id,
                       files().mismatch);
  }
  if (is_kernel()) return "no symbols for this kernel; pass --kallsyms";
  return files().warnings.empty() ? "not found" : files().warnings.front();
}

std::vector<std::string> Module::warnings() {
  std::vector<std::string> lines = files().warnings;
  if (fit_.raises_doubt() && !fit_.refutes()) {
    lines.push_back(
        fmt::format("{}: {}; it is used, but may be another build", identity_.path, misfit_text()));
  }
  return lines;
}

}  // namespace lbrsim::binary
