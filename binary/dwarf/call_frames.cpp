#include "binary/dwarf/call_frames.hpp"

#include <elf.h>
#include <elfutils/libdw.h>

#include <cstring>
#include <vector>

namespace lbrsim::binary {
namespace {

/// An ELF file of nothing but the entries and their index, which a program header points to. Empty
/// unless the index directly follows the entries, as gold has it.
std::vector<char> image_with_index(const ElfFile& elf) {
  constexpr std::uint64_t most_padding_bytes = 64;
  const Section* entries = elf.section(".eh_frame");
  const Section* index = elf.section(".eh_frame_hdr");
  if (entries == nullptr || index == nullptr || index->index < entries->index ||
      index->range.start < entries->range.start ||
      index->range.start - entries->range.end > most_padding_bytes ||
      elf.content()[EI_CLASS] != ELFCLASS64 || elf.content()[EI_DATA] != ELFDATA2LSB)
    return {};
  const auto bytes = elf.bytes_at(entries->range.start);
  const std::uint64_t distance = index->range.start - entries->range.start;
  if (distance > bytes.size() || index->range.size() > bytes.size() - distance) return {};

  struct {
    Elf64_Ehdr file;
    Elf64_Phdr index;
  } headers{};
  std::memcpy(&headers.file, elf.content().data(), sizeof(headers.file));
  headers.file.e_phoff = sizeof(headers.file);
  headers.file.e_phnum = 1;
  headers.file.e_shoff = headers.file.e_shnum = headers.file.e_shstrndx = 0;
  headers.index = {.p_type = PT_GNU_EH_FRAME,
                   .p_offset = sizeof(headers) + distance,
                   .p_vaddr = raw(index->range.start),
                   .p_filesz = index->range.size()};
  std::vector<char> image(sizeof(headers) + distance + index->range.size());
  std::memcpy(image.data(), &headers, sizeof(headers));
  std::memcpy(&image[sizeof(headers)], bytes.data(), image.size() - sizeof(headers));
  return image;
}

}  // namespace

// libdw overlooks an index whose section comes after the entries, and then puts all of them in a
// tree of its own. In a file without sections it finds the index.
std::shared_ptr<Dwarf_CFI_s> open_call_frames(const ElfFile& elf) {
  struct Copy {
    std::vector<char> image;
    std::unique_ptr<Elf, decltype(&elf_end)> file{nullptr, elf_end};
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> frames{nullptr, dwarf_cfi_end};
  };
  const auto copy = std::make_shared<Copy>();
  copy->image = image_with_index(elf);
  if (!copy->image.empty()) copy->file.reset(elf_memory(copy->image.data(), copy->image.size()));
  if (copy->file) copy->frames.reset(dwarf_getcfi_elf(copy->file.get()));
  if (copy->frames) return {copy, copy->frames.get()};
  return {dwarf_getcfi_elf(elf.handle()), dwarf_cfi_end};
}

}  // namespace lbrsim::binary
