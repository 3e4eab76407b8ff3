#pragma once

#include <memory>
#include <string>

#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// Where to look for the files that a capture names.
struct SearchPaths {
  /// The folder that holds the capture. A case folder keeps `binaries/BUILD_ID/NAME` there.
  std::string capture_folder;
  /// perf's build-id cache. Empty means `.debug` in `symfs`, or else in the home folder.
  std::string build_id_cache;
  /// Stands for the root of the recorded machine's file system.
  std::string symfs;
  std::string kallsyms;
  /// Lets the running kernel and its vDSO stand in where the capture has no build id for them.
  bool is_recording_machine = false;
};

struct FoundFiles {
  std::shared_ptr<const ElfFile> code;     // what was mapped
  std::shared_ptr<const ElfFile> symbols;  // the best source of names; may be `code`
  std::shared_ptr<const ElfFile> lines;    // has DWARF
  /// A file that was at the mapped path but is another build, and its id.
  std::string mismatch;
};

/// Tries the case folder, the build-id cache, the mapped path, debug links and /usr/lib/debug.
/// If `build_id` is known, a file with any other is never used.
FoundFiles find_files(const std::string& path, const std::string& build_id,
                      const SearchPaths& search);

/// The kernel's symbol list: the one asked for, a cached one, or the running kernel's if that is
/// the recorded build. Empty if there is none.
std::string find_kallsyms(const std::string& build_id, const SearchPaths& search);

/// The running kernel's, in hexadecimal; empty if it does not say.
std::string running_kernel_build_id();

}  // namespace lbrsim::binary
