#include "sim/hardware/vdso.hpp"

#include <filesystem>

#include "binary/elf/elf_file.hpp"
#include "sim/case/case_writer.hpp"

namespace lbrsim::sim {

std::optional<perfdata::BuildIdEntry> save_vdso(const std::string& folder) {
  const std::string name = "[vdso]";
  // Every 64-bit process has the same one, so ours will do.
  const auto elf = binary::ElfFile::own_vdso();
  if (!elf || elf->build_id().empty()) return std::nullopt;
  const std::filesystem::path kept = folder + "/" + CaseWriter::binary_path(elf->build_id(), name);
  make_folders(kept.parent_path());
  write_file(kept, std::as_bytes(elf->content()));
  return perfdata::BuildIdEntry{name, elf->build_id()};
}

}  // namespace lbrsim::sim
