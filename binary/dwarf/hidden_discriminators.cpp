#include "binary/dwarf/hidden_discriminators.hpp"

#include <dwarf.h>
#include <libelf.h>

#include <utility>

#include "base/errors.hpp"
#include "base/files/bytes.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::uint8_t leb_continues = 0x80;

std::uint64_t read_leb128(ByteReader& reader) {
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = reader.read<std::uint8_t>();
    if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
    if ((byte & leb_continues) == 0) return value;
  }
}

/// Reads one unit's line program, and adds the operands that may be too wide.
void find_wide_operands(ByteReader& section, std::vector<Bytes>& operands) {
  const std::uint32_t length = section.u32();
  const bool is_64_bit = length == 0xffff'ffff;
  ByteReader unit = section.part(is_64_bit ? section.u64() : length);
  const auto version = unit.read<std::uint16_t>();
  if (version >= 5) unit.take(2);  // the sizes of addresses and segments
  ByteReader header = unit.part(is_64_bit ? unit.u64() : unit.u32());
  header.take(version >= 4 ? 5 : 4);  // how special opcodes advance
  const auto first_special = header.read<std::uint8_t>();
  const auto operand_counts = header.array<std::uint8_t>(first_special - 1U);
  while (unit.remaining() > 0) {
    const auto opcode = unit.read<std::uint8_t>();
    if (opcode >= first_special) continue;
    if (opcode == 0) {
      const Bytes extended = unit.take(read_leb128(unit));
      // Three bytes hold 21 bits.
      if (extended.size() > 4 && extended[0] == std::byte{DW_LNE_set_discriminator})
        operands.push_back(extended.subspan(1));
    } else if (opcode == DW_LNS_fixed_advance_pc) {
      unit.take(2);
    } else {
      for (unsigned left = operand_counts[opcode - 1U]; left > 0; --left) read_leb128(unit);
    }
  }
}

std::vector<Bytes> wide_operands_in(Bytes content, std::string_view file) {
  std::vector<Bytes> operands;
  ByteReader section(content, file, 0, "line table");
  try {
    while (section.remaining() > 0) find_wide_operands(section, operands);
  } catch (const InputError&) {
    // libdw may still make something of the rest.
    return operands;
  }
  return operands;
}

}  // namespace

HiddenDiscriminators::HiddenDiscriminators(const ElfFile& elf) {
  const Section* section = elf.section(".debug_line");
  if (section == nullptr) return;
  Elf_Data* data = elf_getdata(elf_getscn(elf.handle(), section->index), nullptr);
  if (data == nullptr || data->d_buf == nullptr) return;
  const std::span original(static_cast<const std::uint8_t*>(data->d_buf), data->d_size);
  const Bytes content = std::as_bytes(original);
  const std::vector<Bytes> operands = wide_operands_in(content, elf.path());
  if (operands.empty()) return;
  copy_.assign(original.begin(), original.end());
  for (const Bytes operand : operands) {
    const auto start = static_cast<std::size_t>(operand.data() - content.data());
    for (std::uint8_t& byte : std::span(copy_).subspan(start, operand.size()))
      byte &= leb_continues;
  }
  buffer_ = &data->d_buf;
  original_ = std::exchange(*buffer_, copy_.data());
}

HiddenDiscriminators::~HiddenDiscriminators() {
  if (buffer_ != nullptr) *buffer_ = original_;
}

}  // namespace lbrsim::binary
