#include "sim/elf/elf_builder.hpp"

#include <libelf.h>

#include <algorithm>
#include <memory>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "sim/elf/image.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t section_alignment = 8;

template <typename T>
T* checked(T* result) {
  if (result == nullptr) throw std::runtime_error(std::string("libelf: ") + elf_errmsg(-1));
  return result;
}

}  // namespace

std::uint64_t ElfBuilder::next_address() const {
  return link_base_ + round_up(offset_, section_alignment);
}

void ElfBuilder::start_page() { offset_ = round_up(offset_, Image::page_bytes); }

ElfBuilder::SectionIndex ElfBuilder::add_section(std::string_view name, Elf64_Shdr header,
                                                 Bytes content) {
  header.sh_name = name.empty() ? header.sh_name : section_names_.add(name);
  header.sh_addralign = header.sh_type == SHT_NOTE ? 4 : section_alignment;
  header.sh_addr = (header.sh_flags & SHF_ALLOC) != 0 ? next_address() : 0;
  header.sh_offset = next_address() - link_base_;
  header.sh_size = content.size();
  offset_ = header.sh_offset + header.sh_size;
  sections_.push_back({header, {content.begin(), content.end()}});
  return static_cast<SectionIndex>(sections_.size());
}

std::uint64_t ElfBuilder::address_of(SectionIndex section) const {
  return sections_.at(section - 1U).header.sh_addr;
}

void ElfBuilder::add_segment(std::uint32_t type, std::uint32_t flags, SectionIndex first,
                             SectionIndex last) {
  const Elf64_Shdr& start = sections_.at(first - 1U).header;
  const Elf64_Shdr& end = sections_.at(last - 1U).header;
  const std::uint64_t offset = type == PT_LOAD && first == 1 ? 0 : start.sh_offset;
  const std::uint64_t size = end.sh_offset + end.sh_size - offset;
  segments_.push_back({type, flags, offset, link_base_ + offset, link_base_ + offset, size, size,
                       type == PT_LOAD ? Image::page_bytes : start.sh_addralign});
}

std::vector<std::byte> ElfBuilder::finish(std::uint16_t file_type, std::uint64_t entry) {
  const std::uint32_t own_name = section_names_.add(".shstrtab");
  const SectionIndex names =
      add_section("", {.sh_name = own_name, .sh_type = SHT_STRTAB}, section_names_.bytes());

  const Descriptor scratch = open_scratch_file();
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(
      checked(elf_begin(scratch.number(), ELF_C_WRITE, nullptr)), &elf_end);
  elf_flagelf(elf.get(), ELF_C_SET, ELF_F_LAYOUT);
  Elf64_Ehdr& header = *checked(elf64_newehdr(elf.get()));
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_type = file_type;
  header.e_machine = EM_X86_64;
  header.e_version = EV_CURRENT;
  header.e_entry = entry;
  header.e_phoff = sizeof(Elf64_Ehdr);
  header.e_shoff = next_address() - link_base_;
  header.e_shstrndx = names;
  std::ranges::copy(segments_, checked(elf64_newphdr(elf.get(), segments_.size())));
  for (Section& section : sections_) {
    Elf_Scn* handle = checked(elf_newscn(elf.get()));
    *checked(elf64_getshdr(handle)) = section.header;
    Elf_Data& data = *checked(elf_newdata(handle));
    data.d_buf = section.content.data();
    data.d_size = section.content.size();
    data.d_align = 1;
  }
  if (elf_update(elf.get(), ELF_C_WRITE) < 0) {
    throw InputError::in_file(scratch_directory(),
                              std::string("cannot write a binary: ") + elf_errmsg(-1));
  }
  InputFile written(scratch, "generated binary");
  return written.read_whole();
}

}  // namespace lbrsim::sim
