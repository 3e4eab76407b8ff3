#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/access.hpp"
#include "binary/address.hpp"

struct Elf;

namespace lbrsim::binary {

struct Segment {
  LinkAddress address{};
  FileOffset offset{};
  std::uint64_t file_size = 0;
  bool executable = false;
  bool writable = false;
  std::uint64_t memory_size = 0;
  std::uint64_t alignment = 0;
};

struct Section {
  std::string_view name;
  std::size_t index = 0;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t flags = 0;
  LinkRange range;
  std::uint64_t entry_size = 0;
  FileOffset offset{};

  bool holds_stubs() const { return name.starts_with(".plt") || name == ".iplt"; }
};

/// A pointer that the dynamic linker fills in.
struct Relocation {
  LinkAddress slot{};
  std::uint32_t type = 0;
  std::string_view symbol;  // empty if it is relative to the file itself
  std::uint64_t addend = 0;
};

/// An ELF file, mapped for reading. Its views last as long as it does.
class ElfFile {
 public:
  /// Null unless `path` is a readable, regular ELF file.
  static std::unique_ptr<ElfFile> open(const std::string& path);

  /// The same for a file that is in memory.
  static std::unique_ptr<ElfFile> copy_of(std::span<const std::uint8_t> image);

  /// The code that the running kernel maps into every process; null if there is none.
  static std::unique_ptr<ElfFile> own_vdso();

  const std::string& path() const { return path_; }
  /// Who may read it, and so a copy of it.
  const Audience& audience() const { return audience_; }
  Elf* handle() const { return handle_.get(); }
  std::uint16_t machine() const { return machine_; }
  LinkAddress entry() const { return entry_; }
  /// Hexadecimal; empty if there is none.
  const std::string& build_id() const { return build_id_; }
  /// The name of the separate debug file, and its CRC-32.
  std::optional<std::pair<std::string, std::uint32_t>> debug_link() const;
  /// The path of the file with the DWARF that this one shares with others, and its build id.
  std::optional<std::pair<std::string, std::string>> shared_debug_link() const;
  /// Whether the file ends before something that its headers describe.
  bool is_cut_short() const;

  /// The loadable ones.
  const std::vector<Segment>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }
  /// Null if it is absent, or has no content in this file.
  const Section* section(std::string_view name) const;
  /// Of a section; empty if it is absent.
  std::span<const std::uint8_t> bytes_of(std::string_view section_name) const;
  std::vector<Relocation> relocations(const Section& section) const;
  /// The same without a list, which for a large library runs to megabytes.
  void for_each_relocation(const Section& section,
                           const std::function<void(const Relocation&)>& visit) const;

  std::span<const std::uint8_t> content() const { return content_; }
  /// For when most of the file has been read, and little will be again. Its views stay valid.
  void release_pages() const;
  /// From `address` to the end of its segment; empty if no segment holds it.
  std::span<const std::uint8_t> bytes_at(LinkAddress address) const;
  std::optional<LinkAddress> link_address(FileOffset offset) const;
  std::optional<FileOffset> file_offset(LinkAddress address) const;

 private:
  ElfFile(std::string path, Elf* handle, bool is_mapped, const Audience& audience);
  void read_segments();
  void read_sections();

  std::string path_;
  Audience audience_;
  std::shared_ptr<Elf> handle_;
  std::span<const std::uint8_t> content_;
  bool is_mapped_;
  std::uint16_t machine_ = 0;
  LinkAddress entry_{};
  std::string build_id_;
  std::vector<Segment> segments_;
  std::vector<Section> sections_;
};

}  // namespace lbrsim::binary
