#pragma once

#include <elf.h>

#include <string>
#include <vector>

#include "base/files/bytes.hpp"

namespace lbrsim::sim {

/// A string table under construction.
class StringTable {
 public:
  StringTable() { content_.u8(0); }

  std::uint32_t add(std::string_view text) {
    const auto offset = static_cast<std::uint32_t>(content_.size());
    content_.padded_text(text);
    return offset;
  }
  Bytes bytes() const { return content_.bytes(); }

 private:
  ByteWriter content_;
};

/// Lays out an x86-64 ELF file in which every address is the link base plus the file offset, and
/// has libelf write it.
class ElfBuilder {
 public:
  using SectionIndex = std::uint16_t;

  explicit ElfBuilder(std::uint64_t link_base) : link_base_(link_base) {}

  /// Where the next section goes, unless it needs more than eight bytes of alignment.
  std::uint64_t next_address() const;
  SectionIndex next_index() const { return static_cast<SectionIndex>(sections_.size() + 1); }
  void start_page();

  /// Takes the type, flags, links and entry size from `header`.
  SectionIndex add_section(std::string_view name, Elf64_Shdr header, Bytes content);
  std::uint64_t address_of(SectionIndex section) const;
  /// A segment over a run of sections. The first loadable one also covers the file's header.
  void add_segment(std::uint32_t type, std::uint32_t flags, SectionIndex first, SectionIndex last);

  const std::vector<Elf64_Phdr>& segments() const { return segments_; }

  std::vector<std::byte> finish(std::uint16_t file_type, std::uint64_t entry);

 private:
  struct Section {
    Elf64_Shdr header;
    std::vector<std::byte> content;
  };

  /// Leaves room for the file's header and eight program headers.
  static constexpr std::uint64_t first_offset = sizeof(Elf64_Ehdr) + 8 * sizeof(Elf64_Phdr);

  std::uint64_t link_base_;
  std::uint64_t offset_ = first_offset;
  StringTable section_names_;
  std::vector<Section> sections_;
  std::vector<Elf64_Phdr> segments_;
};

}  // namespace lbrsim::sim
