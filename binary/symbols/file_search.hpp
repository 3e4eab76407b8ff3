#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

struct FileRequest {
  std::string build_id;  // hexadecimal
  bool is_debug_file = false;
  /// What to call the binary while the user waits.
  std::string name;
};

/// Both are empty if the server has no such file.
struct FetchedFile {
  std::string path;
  std::string failure;
};

/// Gets a file from elsewhere. Several threads may call it at once.
using FetchFile = std::function<FetchedFile(const FileRequest&)>;

/// Where to look for the files that a capture names, and how to spell the names in them.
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
  bool demangles = true;
  /// If set, it is asked for what is nowhere on this machine.
  FetchFile fetch;
  /// When the capture was written. A file that is newer, and has no recorded build id, is suspect.
  std::optional<std::filesystem::file_time_type> capture_time;
};

struct FoundFiles {
  std::shared_ptr<const ElfFile> code;     // what was mapped
  std::shared_ptr<const ElfFile> symbols;  // the best source of names; may be `code`
  std::shared_ptr<const ElfFile> lines;    // has DWARF
  /// A file that was at the mapped path but is another build, and its id.
  std::string mismatch;
  /// On files that should have served and did not, and on fetches that failed.
  std::vector<std::string> warnings;
};

/// Tries the case folder, the build-id cache, the mapped path, debug links and /usr/lib/debug.
/// A file that is cut short is never used, nor, if `build_id` is known, one with any other.
FoundFiles find_files(const std::string& path, const std::string& build_id,
                      const SearchPaths& search);

/// Adds what `search.fetch` gives, if it is the right build.
void fetch_into(FoundFiles& found, FileRequest request, const SearchPaths& search);

/// The file that `debug_file`'s shared debug link names, in `lines`; fetched if need be.
FoundFiles find_shared_debug_file(const ElfFile& debug_file, const SearchPaths& search);

/// Whether the mapped path holds a binary, but not that build.
bool is_other_build_at(const std::string& path, const std::string& build_id,
                       const SearchPaths& search);

/// The kernel's symbol list: the one asked for, a cached one, or the running kernel's if that is
/// the recorded build. Empty if there is none.
std::string find_kallsyms(const std::string& build_id, const SearchPaths& search);

/// The running kernel's, in hexadecimal; empty if it does not say.
std::string running_kernel_build_id();

}  // namespace lbrsim::binary
