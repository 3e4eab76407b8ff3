#include "sim/hardware/vdso.hpp"

#include <filesystem>

#include "binary/elf/elf_file.hpp"
#include "perfdata/live/running_process.hpp"
#include "sim/case/case_writer.hpp"

namespace lbrsim::sim {

std::optional<perfdata::BuildIdEntry> save_vdso(const std::string& folder) {
  const std::string name = "[vdso]";
  const std::string copy = folder + "/vdso";
  // Every 64-bit process has the same one, so ours will do.
  perfdata::describe_running_process(::getpid(), [&](const perfdata::Record& record) {
    const auto* mmap = std::get_if<perfdata::Mmap>(&record);
    if (mmap == nullptr || mmap->path != name) return;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    write_file(copy, {reinterpret_cast<const std::byte*>(mmap->start), mmap->length});
  });
  const auto elf = binary::ElfFile::open(copy);
  if (!elf || elf->build_id().empty()) return std::nullopt;
  const std::filesystem::path kept = folder + "/" + CaseWriter::binary_path(elf->build_id(), name);
  make_folders(kept.parent_path());
  std::filesystem::rename(copy, kept);
  return perfdata::BuildIdEntry{name, elf->build_id()};
}

}  // namespace lbrsim::sim
