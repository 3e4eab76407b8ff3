#include "binary/elf/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "base/text/hexadecimal.hpp"

namespace lbrsim::binary {

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  // A capture can name any path, and opening a device or a FIFO may block or act.
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return nullptr;
  elf_version(EV_CURRENT);
  errno = 0;
  Elf* handle = elf_begin(file.number(), ELF_C_READ_MMAP, nullptr);
  // Where mapping fails, libelf reads the file into the heap.
  const bool is_mapped = errno == 0;
  GElf_Ehdr header;
  // Letting go of the descriptor keeps thousands of binaries within the limit on open files.
  if (handle != nullptr && gelf_getehdr(handle, &header) != nullptr &&
      elf_cntl(handle, ELF_C_FDREAD) == 0) {
    return std::unique_ptr<ElfFile>(
        new ElfFile(path, handle, is_mapped, Audience::of(file.number())));
  }
  // Going on without a file that is there would give other stacks.
  const bool lacks_memory = errno == ENOMEM && (handle == nullptr || elf_kind(handle) == ELF_K_ELF);
  elf_end(handle);
  if (lacks_memory) throw std::bad_alloc();
  return nullptr;
}

std::unique_ptr<ElfFile> ElfFile::copy_of(std::span<const std::uint8_t> image) {
  // libelf may write to an image in memory, and does not own it, so it goes through a file.
  const Descriptor copy(::memfd_create("elf", MFD_CLOEXEC));
  const bool is_copied =
      ::write(copy.number(), image.data(), image.size()) == static_cast<ssize_t>(image.size());
  return is_copied ? open(fmt::format("/proc/self/fd/{}", copy.number())) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::own_vdso() {
  const std::uintptr_t address = ::getauxval(AT_SYSINFO_EHDR);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(address);
  if (header == nullptr) return nullptr;
  const std::size_t size = header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize;
  return copy_of({reinterpret_cast<const std::uint8_t*>(header), size});
}

ElfFile::ElfFile(std::string path, Elf* handle, bool is_mapped, const Audience& audience)
    : path_(std::move(path)), audience_(audience), handle_(handle, elf_end), is_mapped_(is_mapped) {
  GElf_Ehdr header;
  gelf_getehdr(handle, &header);
  machine_ = header.e_machine;
  entry_ = LinkAddress{header.e_entry};
  std::size_t size = 0;
  const char* start = elf_rawfile(handle, &size);
  content_ = {reinterpret_cast<const std::uint8_t*>(start), size};
  const void* id = nullptr;
  const ssize_t id_bytes = dwelf_elf_gnu_build_id(handle, &id);
  if (id_bytes > 0) {
    build_id_ =
        hexadecimal_of({static_cast<const std::byte*>(id), static_cast<std::size_t>(id_bytes)});
  }
  read_segments();
  read_sections();
}

void ElfFile::read_segments() {
  GElf_Phdr header;
  for (int position = 0; gelf_getphdr(handle(), position, &header) != nullptr; ++position) {
    if (header.p_type != PT_LOAD) continue;
    segments_.push_back({.address = LinkAddress{header.p_vaddr},
                         .offset = FileOffset{header.p_offset},
                         .file_size = header.p_filesz,
                         .executable = (header.p_flags & PF_X) != 0,
                         .writable = (header.p_flags & PF_W) != 0,
                         .memory_size = header.p_memsz,
                         .alignment = header.p_align});
  }
}

void ElfFile::read_sections() {
  std::size_t names = 0;
  elf_getshdrstrndx(handle(), &names);
  GElf_Shdr header;
  for (std::size_t position = 0; gelf_getshdr(elf_getscn(handle(), position), &header) != nullptr;
       ++position) {
    const char* name = elf_strptr(handle(), names, header.sh_name);
    const LinkAddress start{header.sh_addr};
    sections_.push_back({.name = name == nullptr ? "" : name,
                         .index = position,
                         .type = header.sh_type,
                         .link = header.sh_link,
                         .flags = header.sh_flags,
                         .range = {start, start + header.sh_size},
                         .entry_size = header.sh_entsize,
                         .offset = FileOffset{header.sh_offset}});
  }
}

std::optional<std::pair<std::string, std::uint32_t>> ElfFile::debug_link() const {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(handle(), &checksum);
  if (name == nullptr) return std::nullopt;
  return std::pair<std::string, std::uint32_t>{name, checksum};
}

std::optional<std::pair<std::string, std::string>> ElfFile::shared_debug_link() const {
  const auto link = bytes_of(".gnu_debugaltlink");
  const auto path_end = std::ranges::find(link, 0);
  if (link.end() - path_end < 2) return std::nullopt;
  return std::pair(std::string(link.begin(), path_end),
                   hexadecimal_of(std::as_bytes(std::span(path_end + 1, link.end()))));
}

bool ElfFile::is_cut_short() const {
  const auto is_beyond = [&](std::uint64_t offset, std::uint64_t size) {
    return size != 0 && (offset > content_.size() || size > content_.size() - offset);
  };
  GElf_Ehdr header;
  gelf_getehdr(handle(), &header);
  if (is_beyond(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize)) return true;
  // A debug file may keep the segments of the whole binary, so they count only without sections.
  if (header.e_shoff == 0) {
    return std::ranges::any_of(segments_, [&](const Segment& segment) {
      return is_beyond(raw(segment.offset), segment.file_size);
    });
  }
  // A count of 0 stands for one that is too large for the header.
  const std::uint64_t count = std::max<std::uint64_t>(header.e_shnum, 1);
  return sections_.empty() || is_beyond(header.e_shoff, count * header.e_shentsize) ||
         std::ranges::any_of(sections_, [&](const Section& section) {
           return section.type != SHT_NOBITS && section.type != SHT_NULL &&
                  is_beyond(raw(section.offset), section.range.size());
         });
}

std::span<const std::uint8_t> ElfFile::bytes_of(std::string_view section_name) const {
  const Section* found = section(section_name);
  if (found == nullptr || raw(found->offset) > content_.size()) return {};
  const auto rest = content_.subspan(raw(found->offset));
  return rest.first(std::min<std::uint64_t>(rest.size(), found->range.size()));
}

const Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() || found->type == SHT_NOBITS ? nullptr : &*found;
}

std::vector<Relocation> ElfFile::relocations(const Section& section) const {
  std::vector<Relocation> result;
  for_each_relocation(section, [&](const Relocation& relocation) { result.push_back(relocation); });
  return result;
}

void ElfFile::for_each_relocation(const Section& section,
                                  const std::function<void(const Relocation&)>& visit) const {
  if (section.type != SHT_RELA && section.type != SHT_REL) return;
  Elf_Data* entries = elf_getdata(elf_getscn(handle(), section.index), nullptr);
  Elf_Data* symbols = elf_getdata(elf_getscn(handle(), section.link), nullptr);
  const std::size_t names = section.link < sections_.size() ? sections_[section.link].link : 0;
  for (int position = 0;; ++position) {
    GElf_Rela entry{};
    if (section.type == SHT_REL) {
      GElf_Rel plain;
      if (gelf_getrel(entries, position, &plain) == nullptr) break;
      entry = {plain.r_offset, plain.r_info, 0};
    } else if (gelf_getrela(entries, position, &entry) == nullptr) {
      break;
    }
    GElf_Sym symbol;
    const auto number = static_cast<int>(GELF_R_SYM(entry.r_info));
    const bool has_symbol = number != STN_UNDEF && gelf_getsym(symbols, number, &symbol) != nullptr;
    const char* name = has_symbol ? elf_strptr(handle(), names, symbol.st_name) : nullptr;
    visit({.slot = LinkAddress{entry.r_offset},
           .type = static_cast<std::uint32_t>(GELF_R_TYPE(entry.r_info)),
           .symbol = name == nullptr ? "" : name,
           .addend = static_cast<std::uint64_t>(entry.r_addend)});
  }
}

void ElfFile::release_pages() const {
  if (is_mapped_)
    ::madvise(const_cast<std::uint8_t*>(content_.data()), content_.size(), MADV_DONTNEED);
}

std::span<const std::uint8_t> ElfFile::bytes_at(LinkAddress address) const {
  for (const Segment& segment : segments_) {
    const std::uint64_t skipped = address - segment.address;
    const std::uint64_t start = raw(segment.offset) + skipped;
    if (skipped < segment.file_size && start < content_.size()) {
      return content_.subspan(start,
                              std::min(segment.file_size - skipped, content_.size() - start));
    }
  }
  return {};
}

std::optional<LinkAddress> ElfFile::link_address(FileOffset offset) const {
  for (const Segment& segment : segments_) {
    if (offset - segment.offset < segment.file_size) {
      return segment.address + (offset - segment.offset);
    }
  }
  return std::nullopt;
}

std::optional<FileOffset> ElfFile::file_offset(LinkAddress address) const {
  for (const Segment& segment : segments_) {
    if (address - segment.address < segment.file_size) {
      return segment.offset + (address - segment.address);
    }
  }
  return std::nullopt;
}

}  // namespace lbrsim::binary
