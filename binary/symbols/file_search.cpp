#include "binary/symbols/file_search.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/text/hexadecimal.hpp"

namespace lbrsim::binary {
namespace {

namespace fs = std::filesystem;

/// Old captures pad a short id with zeros to 20 bytes, and no capture holds more than 20.
bool same_build(std::string actual, std::string recorded) {
  constexpr std::size_t stored_digits = 40;
  actual.resize(stored_digits, '0');
  recorded.resize(stored_digits, '0');
  return actual == recorded;
}

std::string cache_folder(const SearchPaths& search) {
  if (!search.build_id_cache.empty()) return search.build_id_cache;
  if (!search.symfs.empty()) return search.symfs + "/.debug";
  const char* home = std::getenv("HOME");
  return std::string(home == nullptr ? "" : home) + "/.debug";
}

std::string by_build_id(const std::string& root, const std::string& build_id) {
  return fmt::format("{}/.build-id/{}/{}", root, build_id.substr(0, 2), build_id.substr(2));
}

class Search {
 public:
  Search(std::string build_id, const SearchPaths& paths)
      : build_id_(std::move(build_id)), paths_(&paths) {}

  FoundFiles run(const std::string& path) {
    if (!build_id_.empty()) {
      try_case_folder();
      try_cache();
    }
    if (!found_.code && !path.starts_with('[')) try_mapped_path(path);
    if (!found_.code && path == "[vdso]" && (!build_id_.empty() || paths_->is_recording_machine))
      adopt(ElfFile::own_vdso());
    if (build_id_.empty() && found_.code) build_id_ = found_.code->build_id();
    const std::string debug_root = paths_->symfs + "/usr/lib/debug";
    try_debug_link(path, debug_root);
    if (!build_id_.empty()) {
      consider(debug_root + path + ".debug");
      consider(debug_root + path);
      consider(by_build_id(debug_root, build_id_) + ".debug");
    }
    if (!found_.symbols) found_.symbols = found_.code;
    if (found_.symbols) found_.mismatch.clear();
    return found_;
  }

 private:
  void try_case_folder() {
    std::error_code ignored;
    const fs::path folder = fs::path(paths_->capture_folder) / "binaries" / build_id_;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) consider(entry.path());
  }

  void try_cache() {
    const std::string entry = by_build_id(cache_folder(*paths_), build_id_);
    for (const char* suffix : {"/elf", "/vdso", "/debug", ""}) consider(entry + suffix);
  }

  void try_mapped_path(const std::string& path) {
    const std::string& root =
        paths_->symfs.empty() && !path.starts_with('/') ? paths_->capture_folder : paths_->symfs;
    const std::string located = root.empty() ? path : root + "/" + path;
    if (auto file = ElfFile::open(located)) {
      if (!is_right_build(*file)) {
        const std::string& actual = file->build_id();
        found_.mismatch =
            fmt::format("{} has build id {}", fs::path(located).lexically_normal().string(),
                        actual.empty() ? "none" : actual);
      }
      adopt(std::move(file));
    }
  }

  void try_debug_link(const std::string& path, const std::string& debug_root) {
    const auto link = found_.code ? found_.code->debug_link() : std::nullopt;
    if (!link) return;
    const std::string folder = fs::path(path).parent_path();
    for (const std::string& place :
         {paths_->symfs + folder, paths_->symfs + folder + "/.debug", debug_root + folder}) {
      auto file = ElfFile::open(place + "/" + link->first);
      if (!file) continue;
      // Without a build id, the link's checksum is what ties the two files together.
      const auto content = file->content();
      if (!build_id_.empty() || crc32_z(0, content.data(), content.size()) == link->second) {
        adopt(std::move(file));
      }
    }
  }

  bool is_right_build(const ElfFile& file) const {
    return build_id_.empty() || same_build(file.build_id(), build_id_);
  }

  void consider(const std::string& path) { adopt(ElfFile::open(path)); }

  void adopt(const std::shared_ptr<const ElfFile>& file) {
    if (!file || !is_right_build(*file)) return;
    const bool has_code = file->section(".text") != nullptr || file->sections().empty();
    if (!found_.code && has_code) found_.code = file;
    if (!found_.symbols && file->section(".symtab") != nullptr) found_.symbols = file;
    if (!found_.lines && file->section(".debug_info") != nullptr) found_.lines = file;
  }

  std::string build_id_;
  const SearchPaths* paths_;
  FoundFiles found_;
};

}  // namespace

FoundFiles find_files(const std::string& path, const std::string& build_id,
                      const SearchPaths& search) {
  return Search(build_id, search).run(path);
}

std::string find_kallsyms(const std::string& build_id, const SearchPaths& search) {
  if (!search.kallsyms.empty()) return search.kallsyms;
  if (build_id.empty()) return search.is_recording_machine ? "/proc/kallsyms" : "";
  std::string cached =
      fmt::format("{}/[kernel.kallsyms]/{}/kallsyms", cache_folder(search), build_id);
  std::error_code ignored;
  if (fs::exists(cached, ignored)) return cached;
  return same_build(running_kernel_build_id(), build_id) ? "/proc/kallsyms" : "";
}

std::string running_kernel_build_id() {
  std::ifstream notes("/sys/kernel/notes", std::ios::binary);
  const auto read_field = [&](std::uint32_t size) {
    std::string field(round_up(size, 4), '\0');
    notes.read(field.data(), static_cast<std::streamsize>(field.size()));
    return field.substr(0, size);
  };
  for (Elf64_Nhdr note; notes.read(reinterpret_cast<char*>(&note), sizeof(note));) {
    const std::string owner = read_field(note.n_namesz);
    const std::string content = read_field(note.n_descsz);
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
      return hexadecimal_of(bytes_of(content));
  }
  return "";
}

}  // namespace lbrsim::binary
