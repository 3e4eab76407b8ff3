#include "binary/dwarf/unwind_table.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>

#include "binary/dwarf/call_frames.hpp"

namespace lbrsim::binary {
namespace {

constexpr Dwarf_Word dwarf_rbp = 6;
constexpr Dwarf_Word dwarf_rsp = 7;

/// 0 for the variable-length encodings, which no toolchain uses for function bounds.
std::size_t encoded_bytes(std::uint8_t encoding) {
  switch (encoding & 7U) {
    case DW_EH_PE_udata4: return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8: return 8;
    default: return 0;
  }
}

std::uint8_t bounds_encoding(const Dwarf_CIE& common) {
  std::span data(common.augmentation_data, common.augmentation_data_size);
  for (const char letter : std::string_view(common.augmentation)) {
    if (data.empty()) break;
    if (letter == 'R') return data[0];
    if (letter == 'L') data = data.subspan(1);
    if (letter == 'P') data = data.subspan(std::min(data.size(), 1 + encoded_bytes(data[0])));
  }
  return DW_EH_PE_absptr;
}

std::uint64_t read_signed(const std::uint8_t* field, std::size_t size) {
  std::int64_t wide = 0;
  std::int32_t narrow = 0;
  std::memcpy(size == sizeof(wide) ? static_cast<void*>(&wide) : &narrow, field, size);
  return static_cast<std::uint64_t>(wide + narrow);
}

/// libdw keeps each entry's bounds to itself, so they are decoded here.
std::vector<LinkRange> read_function_bounds(const ElfFile& elf) {
  const Section* section = elf.section(".eh_frame");
  if (section == nullptr) return {};
  Elf_Data* data = elf_rawdata(elf_getscn(elf.handle(), section->index), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  std::vector<LinkRange> functions;
  std::map<Dwarf_Off, std::uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(elf.content().data(), data, true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = bounds_encoding(entry.cie);
      continue;
    }
    const std::uint8_t encoding = encodings[entry.fde.CIE_pointer];
    const std::size_t size = encoded_bytes(encoding);
    const std::uint8_t* field = entry.fde.start;
    if (size == 0 || static_cast<std::size_t>(entry.fde.end - field) < 2 * size) continue;
    LinkAddress start{read_signed(field, size)};
    if ((encoding & 0x70U) == DW_EH_PE_pcrel) {
      const auto position = field - static_cast<const std::uint8_t*>(data->d_buf);
      start = section->range.start + static_cast<std::uint64_t>(position) + raw(start);
    }
    const LinkAddress end = start + read_signed(field + size, size);
    if (start < end) functions.push_back({start, end});
  }
  // They come in long sorted runs, which suit merging and defeat quicksort.
  std::ranges::stable_sort(functions, {}, &LinkRange::start);
  return functions;
}

}  // namespace

UnwindTable::UnwindTable(const ElfFile& elf)
    : cfi_(open_call_frames(elf)), functions_(read_function_bounds(elf)) {}

std::optional<LinkRange> UnwindTable::function_at(LinkAddress address) const {
  const auto after = std::ranges::upper_bound(functions_, address, {}, &LinkRange::start);
  if (after == functions_.begin() || !std::prev(after)->contains(address)) return std::nullopt;
  return *std::prev(after);
}

std::optional<FrameRule> UnwindTable::rule_at(LinkAddress address) const {
  Dwarf_Frame* found = nullptr;
  if (!function_at(address) || dwarf_cfi_addrframe(cfi_.get(), raw(address), &found) != 0) {
    return std::nullopt;
  }
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, &std::free);
  FrameRule rule;
  const int return_column = dwarf_frame_info(found, nullptr, nullptr, &rule.is_signal_return);

  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  // No operations in our own storage is libdw's way of saying "undefined".
  rule.is_root =
      dwarf_frame_register(found, return_column, storage.data(), &operations, &count) == 0 &&
      count == 0 && operations == storage.data();

  if (dwarf_frame_cfa(found, &operations, &count) == 0 && count == 1 &&
      operations->atom == DW_OP_bregx) {
    if (operations->number == dwarf_rsp) rule.base = FrameRule::Base::stack_pointer;
    if (operations->number == dwarf_rbp) rule.base = FrameRule::Base::frame_pointer;
    rule.cfa_offset = static_cast<std::int64_t>(operations->number2);
  }
  return rule;
}

}  // namespace lbrsim::binary
