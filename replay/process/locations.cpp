#include "replay/process/locations.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "binary/code/instruction.hpp"

namespace lbrsim::replay {

LocationId Locations::intern(const Location& location) {
  const auto [entry, is_new] =
      ids_.try_emplace({location.module, location.offset, location.is_return_address},
                       LocationId{static_cast<std::uint32_t>(entries_.size())});
  if (is_new) entries_.push_back({location});
  return entry->second;
}

std::optional<LinkAddress> Locations::described_address(LocationId id) const {
  const Location& location = (*this)[id];
  if (location.module == nullptr) return std::nullopt;
  return location.module->link_address(location.offset - (location.is_return_address ? 1U : 0U));
}

Description Locations::describe_anew(LocationId id) {
  const Location location = (*this)[id];
  binary::Module* module = location.module;
  Description description;
  const binary::Symbol* symbol = nullptr;
  // Code without a symbol is grouped by its unwind entry, or else stands for itself.
  std::uint64_t start = raw(location.offset);
  if (const auto address = described_address(id)) {
    description.link_address = *address + (location.is_return_address ? 1U : 0U);
    symbol = module->symbols().find(*address);
    if (symbol != nullptr) {
      start = raw(symbol->range.start);
      description.symbol_offset =
          *description.link_address - symbol->range.start + symbol->skipped_bytes;
    } else if (const binary::UnwindTable* table = module->unwind_table()) {
      if (const auto range = table->function_at(*address)) {
        start -= *description.link_address - range->start;
      }
    }
  }
  const auto [entry, is_new] =
      function_ids_.try_emplace({module, start, symbol != nullptr},
                                FunctionId{static_cast<std::uint32_t>(functions_.size())});
  if (is_new) {
    const std::string name = symbol != nullptr
                                 ? module->name_of(*symbol)
                                 : fmt::format("{}+{:#x}", module_name(module), start);
    functions_.push_back({printable(name), symbol != nullptr, module});
  }
  description.function = entry->second;
  entries_[index(id)].description = description;
  return description;
}

std::string Locations::module_path(LocationId id) const {
  const binary::Module* module = (*this)[id].module;
  return module == nullptr ? "[unknown]" : printable(module->identity().path);
}

std::vector<binary::SourceLine> Locations::source_lines(LocationId id) {
  const auto address = described_address(id);
  if (!address) return {};
  std::vector<binary::SourceLine> lines = (*this)[id].module->lines_at(*address);
  for (binary::SourceLine& line : lines) {
    line.file = printable(line.file);
    line.inlined_function = printable(line.inlined_function);
  }
  return lines;
}

std::optional<std::uint64_t> Locations::offset_in_function(LocationId id) {
  const Description place = describe(id);
  if (function(place.function).has_symbol) return place.symbol_offset;
  const auto address = described_address(id);
  const binary::UnwindTable* table = address ? (*this)[id].module->unwind_table() : nullptr;
  const auto range = address && table != nullptr ? table->function_at(*address) : std::nullopt;
  if (!range || !place.link_address) return std::nullopt;
  return *place.link_address - range->start;
}

std::uint64_t Locations::stand_in_for(LocationId id, std::uint64_t position) {
  const auto offset = offset_in_function(id);
  return offset ? position - *offset + guessed_site_offset : position;
}

unsigned Locations::instruction_length(LocationId id) {
  Entry& entry = entries_[index(id)];
  if (!entry.instruction_length) {
    const auto address = described_address(id);
    const binary::ElfFile* code = address ? entry.location.module->code() : nullptr;
    const auto instruction =
        address && code != nullptr
            ? binary::decode_instruction(code->bytes_at(*address), raw(*address))
            : std::nullopt;
    entry.instruction_length = instruction ? instruction->length : 0;
  }
  return *entry.instruction_length;
}

bool Locations::is_root(LocationId id) {
  Entry& entry = entries_[index(id)];
  if (!entry.is_root) {
    const auto address = described_address(id);
    entry.is_root = address && entry.location.module->is_root(*address);
  }
  return *entry.is_root;
}

std::string short_source_line(const binary::SourceLine& line) {
  return fmt::format("{}:{}", line.file.substr(line.file.rfind('/') + 1), line.line);
}

std::string module_name(const binary::Module* module) {
  return module == nullptr ? "[unknown]" : printable(module->short_name());
}

}  // namespace lbrsim::replay
