#include "binary/dwarf/source_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>

#include <algorithm>

#include "base/text/hexadecimal.hpp"
#include "binary/dwarf/hidden_discriminators.hpp"
#include "binary/symbols/symbol_table.hpp"

namespace lbrsim::binary {
namespace {

/// The inlined calls that cover `address`, outermost first.
std::vector<Dwarf_Die> inlined_calls(Dwarf_Die unit, Dwarf_Addr address) {
  std::vector<Dwarf_Die> calls;
  std::vector<Dwarf_Die> unsearched{unit};
  while (!unsearched.empty()) {
    Dwarf_Die child;
    int status = dwarf_child(&unsearched.back(), &child);
    unsearched.pop_back();
    for (; status == 0; status = dwarf_siblingof(&child, &child)) {
      const int tag = dwarf_tag(&child);
      const bool is_code = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                           tag == DW_TAG_lexical_block;
      if (is_code && dwarf_haspc(&child, address) > 0) {
        if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
        unsearched.assign(1, child);
        break;
      }
      // Definitions can nest in these without their range saying so: a lambda, for one.
      if (is_code || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
          tag == DW_TAG_class_type) {
        unsearched.push_back(child);
      }
    }
  }
  return calls;
}

std::string function_name(Dwarf_Die& die) {
  Dwarf_Attribute attribute;
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute))) {
      return text;
    }
  }
  return "[unknown]";
}

Dwarf_Word number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &value);
  return value;
}

std::string or_empty(const char* text) { return text == nullptr ? "" : text; }

std::shared_ptr<Dwarf> open_dwarf(const ElfFile& elf) {
  Dwarf* dwarf = dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr);
  return {dwarf, [hidden = std::make_shared<HiddenDiscriminators>(elf)](Dwarf* ended) {
            dwarf_end(ended);
          }};
}

}  // namespace

SourceTable::SourceTable(const ElfFile& elf, const ElfFile* shared, bool demangles)
    : dwarf_(open_dwarf(elf)), demangles_(demangles) {
  if (shared != nullptr) shared_ = open_dwarf(*shared);
  if (dwarf_ && shared_) {
    dwarf_setalt(dwarf_.get(), shared_.get());
  } else if (Dwarf* found = dwarf_getalt(dwarf_.get())) {
    // Left to itself, libdw takes whatever is at the link's path.
    const void* id = nullptr;
    const ssize_t size = std::max<ssize_t>(dwelf_elf_gnu_build_id(dwarf_getelf(found), &id), 0);
    const auto link = elf.shared_debug_link();
    has_right_names_ = link && link->second == hexadecimal_of({static_cast<const std::byte*>(id),
                                                               static_cast<std::size_t>(size)});
  }
  // .debug_aranges would be quicker, but clang does not write it.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
      // The linker leaves discarded code at address zero.
      if (start != 0)
        units_.push_back({{LinkAddress{start}, LinkAddress{end}}, dwarf_dieoffset(&die)});
    }
  }
  std::ranges::stable_sort(units_, {}, [](const Unit& entry) { return entry.range.start; });
}

std::vector<SourceLine> SourceTable::lines_at(LinkAddress address) const {
  const auto after = std::ranges::upper_bound(units_, address, {},
                                              [](const Unit& entry) { return entry.range.start; });
  Dwarf_Die unit;
  if (after == units_.begin() || !std::prev(after)->range.contains(address) ||
      dwarf_offdie(dwarf_.get(), std::prev(after)->die_offset, &unit) == nullptr) {
    return {};
  }
  Dwarf_Line* row = dwarf_getsrc_die(&unit, raw(address));
  if (row == nullptr) return {};
  std::vector<SourceLine> lines{{.file = or_empty(dwarf_linesrc(row, nullptr, nullptr))}};
  dwarf_lineno(row, &lines[0].line);

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<Dwarf_Die> calls = inlined_calls(unit, raw(address));
  std::ranges::reverse(calls);
  for (Dwarf_Die& call : calls) {
    const std::string name = has_right_names_ ? function_name(call) : "[unknown]";
    lines.back().inlined_function = demangles_ ? demangle(name) : name;
    const char* file =
        dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), nullptr, nullptr);
    lines.push_back({.file = or_empty(file),
                     .line = static_cast<int>(number_attribute(call, DW_AT_call_line))});
  }
  return lines;
}

}  // namespace lbrsim::binary
