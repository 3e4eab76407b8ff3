#include "sim/elf/elf_writer.hpp"

#include <map>

#include "base/text/hexadecimal.hpp"
#include "sim/elf/dwarf_writer.hpp"
#include "sim/elf/elf_builder.hpp"
#include "sim/random.hpp"

namespace lbrsim::sim {
namespace {

using SectionIndex = ElfBuilder::SectionIndex;

constexpr std::uint8_t symbol_info(std::uint8_t binding, std::uint8_t type) {
  return static_cast<std::uint8_t>(ELF64_ST_INFO(binding, type));
}

/// Eight bytes, as LLVM's linker writes by default, over all that the file is made from.
std::uint64_t build_id_of(const Image& image, const DebugSections& debug) {
  std::uint64_t hash = stable_hash(image.name);
  for (const ByteWriter* part : {&image.code, &debug.info, &debug.lines}) {
    hash = stable_hash(text_of(part->bytes()), hash);
  }
  for (const std::string& name : image.imports) hash = stable_hash(name, hash);
  for (const std::string& name : image.pointed_at) hash = stable_hash(name, hash);
  return image.describes_signal_frames ? stable_hash("signal frames", hash) : hash;
}

class ElfWriter {
 public:
  explicit ElfWriter(const Image& image) : image_(&image), builder_(image.link_base()) {}

  std::vector<std::byte> write(std::uint64_t build_id, const DebugSections& debug) {
    add_note(build_id);
    add_code();
    is_dynamic() ? add_dynamic_linking() : add_static_data();
    add_unwind_tables();
    builder_.add_segment(PT_NOTE, PF_R, 1, 1);
    if (image_->lines_end > 0) add_debug_sections(debug);
    add_symbols();
    const bool is_fixed = image_->link_base() != 0;
    const bool has_entry = image_->kind != Image::Kind::library;
    return builder_.finish(is_fixed ? ET_EXEC : ET_DYN,
                           has_entry ? image_->code_address() + image_->entry : 0);
  }

  std::vector<binary::Segment> loadable_segments() const {
    std::vector<binary::Segment> segments;
    for (const Elf64_Phdr& header : builder_.segments()) {
      if (header.p_type != PT_LOAD) continue;
      segments.push_back({LinkAddress{header.p_vaddr}, FileOffset{header.p_offset}, header.p_filesz,
                          (header.p_flags & PF_X) != 0, (header.p_flags & PF_W) != 0});
    }
    return segments;
  }

 private:
  bool is_dynamic() const {
    return image_->kind == Image::Kind::library || !image_->needed_libraries.empty() ||
           (image_->link_base() == 0 && !image_->pointed_at.empty());
  }

  void add_note(std::uint64_t build_id) {
    ByteWriter note;
    note.put(Elf64_Nhdr{4, sizeof(build_id), NT_GNU_BUILD_ID});
    note.padded_text("GNU");
    note.u64(build_id);
    const SectionIndex section = builder_.add_section(
        ".note.gnu.build-id", {.sh_type = SHT_NOTE, .sh_flags = SHF_ALLOC}, note.bytes());
    builder_.add_segment(PT_LOAD, PF_R, section, section);
  }

  void add_code() {
    Elf64_Shdr header{.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR};
    builder_.start_page();
    text_ = builder_.add_section(".text", header, image_->code.bytes().first(image_->plt_start));
    SectionIndex last = text_;
    if (!image_->imports.empty()) {
      header.sh_entsize = Image::plt_entry_bytes;
      last = builder_.add_section(".plt", header, image_->code.bytes().subspan(image_->plt_start));
    }
    builder_.add_segment(PT_LOAD, PF_R | PF_X, text_, last);
    builder_.start_page();
  }

  void put_functions(bool exported, StringTable& names, ByteWriter& symbols) const {
    for (const Image::Function& function : image_->functions) {
      if (function.is_exported != exported || function.name.empty()) continue;
      symbols.put(Elf64_Sym{names.add(function.name),
                            symbol_info(exported ? STB_GLOBAL : STB_LOCAL, STT_FUNC), STV_DEFAULT,
                            text_, image_->code_address() + function.start, function.size});
    }
  }

  /// Returns the table's index; its names follow it.
  SectionIndex add_symbol_table(std::uint32_t type, const ByteWriter& symbols,
                                const StringTable& names, std::size_t local_bytes) {
    const bool loaded = type == SHT_DYNSYM;
    const std::uint64_t flags = loaded ? SHF_ALLOC : 0;
    const SectionIndex table = builder_.add_section(
        loaded ? ".dynsym" : ".symtab",
        {.sh_type = type,
         .sh_flags = flags,
         .sh_link = builder_.next_index() + 1U,
         .sh_info = static_cast<std::uint32_t>(local_bytes / sizeof(Elf64_Sym)),
         .sh_entsize = sizeof(Elf64_Sym)},
        symbols.bytes());
    builder_.add_section(loaded ? ".dynstr" : ".strtab", {.sh_type = SHT_STRTAB, .sh_flags = flags},
                         names.bytes());
    return table;
  }

  /// Adds to the dynamic symbols and relocations what only the dynamic linker can fill in.
  ByteWriter pointer_table(std::uint64_t address, StringTable& names, ByteWriter& symbols,
                           ByteWriter& relocations) const {
    std::map<std::string_view, std::uint64_t> own;
    for (const Image::Function& function : image_->functions) {
      if (image_->pointed_at.contains(function.name))
        own.emplace(function.name, image_->code_address() + function.start);
    }
    ByteWriter table;
    for (const std::string& name : image_->pointed_at) {
      const std::uint64_t slot = address + table.size();
      const auto found = own.find(name);
      table.u64(found == own.end() ? 0 : found->second);
      if (found == own.end()) {
        const std::uint64_t symbol = symbols.size() / sizeof(Elf64_Sym);
        relocations.put(Elf64_Rela{slot, ELF64_R_INFO(symbol, R_X86_64_64), 0});
        symbols.put(Elf64_Sym{names.add(name), symbol_info(STB_GLOBAL, STT_FUNC)});
      } else if (image_->link_base() == 0) {
        relocations.put(
            Elf64_Rela{slot, R_X86_64_RELATIVE, static_cast<std::int64_t>(found->second)});
      }
    }
    return table;
  }

  SectionIndex add_data(std::string_view name, const ByteWriter& content) {
    return builder_.add_section(name, {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_WRITE},
                                content.bytes());
  }

  void add_static_data() {
    if (image_->pointed_at.empty()) return;
    StringTable no_names;
    ByteWriter nothing;
    const SectionIndex table = add_data(
        ".data.rel.ro", pointer_table(builder_.next_address(), no_names, nothing, nothing));
    builder_.add_segment(PT_LOAD, PF_R | PF_W, table, table);
    builder_.start_page();
  }

  void add_dynamic_linking() {
    // The slots stay empty, as they are until the dynamic linker has run.
    const std::uint64_t got_address = builder_.next_address();
    ByteWriter got;
    got.zeros(sizeof(std::uint64_t) * Image::reserved_got_slots);
    StringTable names;
    ByteWriter symbols;
    ByteWriter relocations;
    symbols.put(Elf64_Sym{});
    for (const std::string& name : image_->imports) {
      const std::uint64_t symbol = symbols.size() / sizeof(Elf64_Sym);
      relocations.put(
          Elf64_Rela{got_address + got.size(), ELF64_R_INFO(symbol, R_X86_64_JUMP_SLOT), 0});
      symbols.put(Elf64_Sym{names.add(name), symbol_info(STB_GLOBAL, STT_FUNC)});
      got.u64(0);
    }
    ByteWriter data_relocations;
    const ByteWriter pointers =
        pointer_table(got_address + got.size(), names, symbols, data_relocations);
    put_functions(true, names, symbols);
    ByteWriter dynamic;
    const auto tag = [&](std::int64_t name, std::uint64_t value) {
      dynamic.put(Elf64_Dyn{name, {value}});
    };
    for (const std::string& library : image_->needed_libraries) tag(DT_NEEDED, names.add(library));

    const SectionIndex got_section = add_data(".got.plt", got);
    if (pointers.size() > 0) add_data(".data.rel.ro", pointers);
    const SectionIndex table = add_symbol_table(SHT_DYNSYM, symbols, names, sizeof(Elf64_Sym));
    tag(DT_PLTGOT, got_address);
    tag(DT_SYMTAB, builder_.address_of(table));
    tag(DT_SYMENT, sizeof(Elf64_Sym));
    tag(DT_STRTAB, builder_.address_of(table + 1U));
    tag(DT_STRSZ, names.bytes().size());
    if (!image_->imports.empty()) {
      tag(DT_JMPREL, builder_.next_address());
      tag(DT_PLTRELSZ, relocations.size());
      tag(DT_PLTREL, DT_RELA);
      builder_.add_section(".rela.plt",
                           {.sh_type = SHT_RELA,
                            .sh_flags = SHF_ALLOC | SHF_INFO_LINK,
                            .sh_link = table,
                            .sh_info = got_section,
                            .sh_entsize = sizeof(Elf64_Rela)},
                           relocations.bytes());
    }
    if (data_relocations.size() > 0) {
      tag(DT_RELA, builder_.next_address());
      tag(DT_RELASZ, data_relocations.size());
      tag(DT_RELAENT, sizeof(Elf64_Rela));
      builder_.add_section(".rela.dyn",
                           {.sh_type = SHT_RELA,
                            .sh_flags = SHF_ALLOC,
                            .sh_link = table,
                            .sh_entsize = sizeof(Elf64_Rela)},
                           data_relocations.bytes());
    }
    tag(DT_NULL, 0);
    const SectionIndex last = builder_.add_section(".dynamic",
                                                   {.sh_type = SHT_DYNAMIC,
                                                    .sh_flags = SHF_ALLOC | SHF_WRITE,
                                                    .sh_link = table + 1U,
                                                    .sh_entsize = sizeof(Elf64_Dyn)},
                                                   dynamic.bytes());
    builder_.add_segment(PT_LOAD, PF_R | PF_W, got_section, last);
    builder_.add_segment(PT_DYNAMIC, PF_R | PF_W, last, last);
    builder_.start_page();
  }

  void add_unwind_tables() {
    const UnwindSections unwind = write_unwind_sections(*image_, builder_.next_address());
    const Elf64_Shdr header{.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC};
    const SectionIndex first = builder_.add_section(".eh_frame_hdr", header, unwind.header.bytes());
    const SectionIndex last = builder_.add_section(".eh_frame", header, unwind.frames.bytes());
    builder_.add_segment(PT_LOAD, PF_R, first, last);
    builder_.add_segment(PT_GNU_EH_FRAME, PF_R, first, first);
  }

  void add_debug_sections(const DebugSections& debug) {
    const Elf64_Shdr header{.sh_type = SHT_PROGBITS};
    builder_.add_section(".debug_abbrev", header, debug.abbreviations.bytes());
    builder_.add_section(".debug_info", header, debug.info.bytes());
    builder_.add_section(".debug_line", header, debug.lines.bytes());
    builder_.add_section(".debug_aranges", header, debug.ranges.bytes());
  }

  void add_symbols() {
    StringTable names;
    ByteWriter symbols;
    symbols.put(Elf64_Sym{});
    put_functions(false, names, symbols);
    const std::size_t local_bytes = symbols.size();
    put_functions(true, names, symbols);
    add_symbol_table(SHT_SYMTAB, symbols, names, local_bytes);
  }

  const Image* image_;
  ElfBuilder builder_;
  SectionIndex text_ = 0;
};

}  // namespace

GeneratedElf write_elf(const Image& image, const std::string& source_folder,
                       const std::string& source_name) {
  const DebugSections debug = write_debug_sections(image, source_folder, source_name);
  const std::uint64_t build_id = build_id_of(image, debug);
  ElfWriter writer(image);
  return {hexadecimal_of(bytes_of_value(build_id)), writer.write(build_id, debug),
          writer.loadable_segments()};
}

}  // namespace lbrsim::sim
