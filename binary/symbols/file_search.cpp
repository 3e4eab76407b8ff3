#include "binary/symbols/file_search.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text/hexadecimal.hpp"

namespace lbrsim::binary {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t stored_digits = 40;

/// Old captures pad a short id with zeros to 20 bytes, and no capture holds more than 20.
bool same_build(std::string actual, std::string recorded) {
  actual.resize(stored_digits, '0');
  recorded.resize(stored_digits, '0');
  return actual == recorded;
}

/// Takes that padding off again, from the two shorter kinds of id that linkers make.
std::string without_padding(const std::string& build_id) {
  for (const std::size_t digits : {16U, 32U}) {
    if (build_id.size() == stored_digits &&
        build_id.find_first_not_of('0', digits) == std::string::npos)
      return build_id.substr(0, digits);
  }
  return build_id;
}

std::string build_of(const ElfFile& file) {
  return fmt::format("{} has build id {}", fs::path(file.path()).lexically_normal().string(),
                     file.build_id().empty() ? "none" : file.build_id());
}

std::string mapped_file(const std::string& path, const SearchPaths& search) {
  const std::string& root =
      search.symfs.empty() && !path.starts_with('/') ? search.capture_folder : search.symfs;
  return root.empty() ? path : root + "/" + path;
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
  Search(std::string build_id, const SearchPaths& paths, FoundFiles found = {})
      : build_id_(std::move(build_id)), paths_(&paths), found_(std::move(found)) {}

  FoundFiles run(const std::string& path) {
    if (!build_id_.empty()) {
      try_case_folder();
      try_cache();
    }
    if (!found_.code && !path.starts_with('[')) try_mapped_path(path);
    if (!found_.code && path == "[vdso]" && (!build_id_.empty() || paths_->is_recording_machine))
      adopt(ElfFile::own_vdso());
    if (build_id_.empty() && found_.code) build_id_ = found_.code->build_id();
    try_debug_link(path);
    if (!build_id_.empty()) {
      consider(debug_root() + path + ".debug");
      consider(debug_root() + path);
      try_debug_root_by_id();
    }
    if (!found_.symbols && !other_debug_file_.empty())
      pass_over(other_debug_file_, other_debug_file_ + " is the debug file of another build");
    return result();
  }

  FoundFiles run_for_shared(const std::string& path) {
    consider(path);
    try_debug_root_by_id();
    return found_;
  }

  FoundFiles fetch(FileRequest request) {
    request.build_id = without_padding(build_id_);
    // The code stands in only until something has a whole symbol table.
    if (found_.symbols && found_.symbols->section(".symtab") == nullptr) found_.symbols.reset();
    const FetchedFile fetched = paths_->fetch(request);
    if (!fetched.failure.empty()) found_.warnings.push_back(fetched.failure);
    if (!fetched.path.empty()) expect(fetched.path);
    return result();
  }

 private:
  std::string debug_root() const { return paths_->symfs + "/usr/lib/debug"; }

  FoundFiles result() {
    if (!found_.symbols) found_.symbols = found_.code;
    if (found_.symbols) found_.mismatch.clear();
    return found_;
  }

  void try_debug_root_by_id() {
    consider(by_build_id(debug_root(), without_padding(build_id_)) + ".debug");
  }

  void try_case_folder() {
    std::error_code ignored;
    const fs::path folder = fs::path(paths_->capture_folder) / "binaries" / build_id_;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) expect(entry.path());
  }

  void try_cache() {
    const std::string entry = by_build_id(cache_folder(*paths_), build_id_);
    for (const char* suffix : {"/elf", "/vdso", "/debug"}) expect(entry + suffix);
    // In older caches the entry is the file, which may be a copy of kallsyms.
    consider(entry);
  }

  void try_mapped_path(const std::string& path) {
    const std::shared_ptr<const ElfFile> file = ElfFile::open(mapped_file(path, *paths_));
    if (file && !file->is_cut_short() && !is_right_build(*file)) found_.mismatch = build_of(*file);
    std::error_code ignored;
    if (file && build_id_.empty() && path.starts_with('/') && paths_->symfs.empty() &&
        paths_->capture_time && fs::last_write_time(path, ignored) > *paths_->capture_time) {
      found_.warnings.push_back(path +
                                " is newer than the capture, which has no build id for it; if it "
                                "was rebuilt, its names are wrong");
    }
    adopt(file);
  }

  void try_debug_link(const std::string& path) {
    const auto link = found_.code ? found_.code->debug_link() : std::nullopt;
    if (!link) return;
    const std::string folder = fs::path(path).parent_path();
    for (const std::string& place :
         {paths_->symfs + folder, paths_->symfs + folder + "/.debug", debug_root() + folder}) {
      auto file = ElfFile::open(place + "/" + link->first);
      if (!file) continue;
      // Without a build id, the link's checksum is what ties the two files together.
      const auto content = file->content();
      const bool is_own = build_id_.empty()
                              ? crc32_z(0, content.data(), content.size()) == link->second
                              : file->is_cut_short() || is_right_build(*file);
      if (!is_own) other_debug_file_ = file->path();
      if (is_own) adopt(std::move(file));
    }
  }

  bool is_right_build(const ElfFile& file) const {
    return build_id_.empty() || same_build(file.build_id(), build_id_);
  }

  void consider(const std::string& path) { adopt(ElfFile::open(path)); }

  /// For a place that is named after the build id, so that anything else there is damage.
  void expect(const std::string& path) {
    std::error_code ignored;
    const std::shared_ptr<const ElfFile> file = ElfFile::open(path);
    if (!file && fs::is_regular_file(path, ignored)) {
      pass_over(path, path + " is not a readable ELF file");
    } else if (file && !file->is_cut_short() && !is_right_build(*file)) {
      pass_over(path, fmt::format("{}, not {}", build_of(*file), build_id_));
    }
    adopt(file);
  }

  /// A case's links lead to one file by two paths.
  void pass_over(const std::string& path, const std::string& reason) {
    std::error_code ignored;
    if (passed_over_.insert(fs::canonical(path, ignored)).second)
      found_.warnings.push_back(reason + "; it is not used");
  }

  void adopt(const std::shared_ptr<const ElfFile>& file) {
    if (!file) return;
    if (file->is_cut_short()) {
      pass_over(file->path(), file->path() + " is cut short");
      return;
    }
    if (!is_right_build(*file)) return;
    const bool has_code = file->section(".text") != nullptr || file->sections().empty();
    if (!found_.code && has_code) found_.code = file;
    if (!found_.symbols && file->section(".symtab") != nullptr) found_.symbols = file;
    // What several debug files share may be nothing but strings.
    const bool has_dwarf = file->section(".debug_info") != nullptr ||
                           (file->segments().empty() && file->section(".debug_str") != nullptr);
    if (!found_.lines && has_dwarf) found_.lines = file;
  }

  std::string build_id_;
  const SearchPaths* paths_;
  FoundFiles found_;
  std::set<fs::path> passed_over_;
  std::string other_debug_file_;
};

}  // namespace

FoundFiles find_files(const std::string& path, const std::string& build_id,
                      const SearchPaths& search) {
  return Search(build_id, search).run(path);
}

void fetch_into(FoundFiles& found, FileRequest request, const SearchPaths& search) {
  if (!search.fetch || request.build_id.empty()) return;
  Search fetching(request.build_id, search, found);
  found = fetching.fetch(std::move(request));
}

FoundFiles find_shared_debug_file(const ElfFile& debug_file, const SearchPaths& search) {
  const auto link = debug_file.shared_debug_link();
  if (!link) return {};
  const auto& [path, build_id] = *link;
  std::error_code ignored;
  const fs::path folder = fs::canonical(debug_file.path(), ignored).parent_path();
  FoundFiles found =
      Search(build_id, search)
          .run_for_shared(path.starts_with('/') ? search.symfs + path : (folder / path).string());
  if (!found.lines) fetch_into(found, {build_id, true, fs::path(path).filename()}, search);
  return found;
}

bool is_other_build_at(const std::string& path, const std::string& build_id,
                       const SearchPaths& search) {
  const auto file = path.starts_with('/') ? ElfFile::open(mapped_file(path, search)) : nullptr;
  return file && !same_build(file->build_id(), build_id);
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
