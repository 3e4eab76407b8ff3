#include "sim/case/unlisted_case.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/placement.hpp"
#include "perfdata/read/reader.hpp"
#include "sim/case/case_writer.hpp"
#include "sim/random.hpp"

namespace lbrsim::sim {
namespace {

namespace fs = std::filesystem;

/// Finds the entries that the release would have written.
class ReleasedLayout {
 public:
  ReleasedLayout(fs::path folder, const std::vector<std::string>& entries, const CaseInfo& info)
      : folder_(std::move(folder)), entries_(&entries) {
    for (const char* name : {case_file::info, case_file::capture, case_file::truth}) {
      for (const std::string& file : files_like(name)) add(file);
    }
    if (info.source == "emulator") {
      for (const std::string& map : files_like("perf-[0-9]*.map")) add(map);
    }
    add_binaries();
    if (info.source == "model") add_source();
  }

  bool has(const std::string& entry) const { return written_.contains(entry); }

 private:
  std::vector<std::string> files_like(const std::string& pattern,
                                      fs::file_type type = fs::file_type::regular) const {
    std::vector<std::string> found;
    std::ranges::copy_if(*entries_, std::back_inserter(found), [&](const std::string& entry) {
      return ::fnmatch(pattern.c_str(), entry.c_str(), FNM_PATHNAME) == 0 &&
             symlink_status(folder_ / entry).type() == type;
    });
    return found;
  }

  std::string content_of(const std::string& entry) const {
    return std::string(text_of(InputFile(folder_ / entry).read_whole()));
  }

  /// With the folders that it is in.
  void add(fs::path entry) {
    for (; !entry.empty(); entry = entry.parent_path()) written_.insert(entry);
  }

  std::set<std::string> binaries_named_in_capture() const {
    std::set<std::string> paths;
    try {
      const perfdata::Reader capture(perfdata::Source(folder_ / case_file::capture));
      for (const perfdata::BuildIdEntry& entry : capture.metadata().build_ids)
        paths.insert(CaseWriter::binary_path(entry));
    } catch (const InputError&) {
      return {};
    }
    return paths;
  }

  void add_binaries() {
    for (const std::string& links : files_like(".debug/.build-id/??", fs::file_type::directory))
      add(links);
    std::set<std::string> linked;
    for (const std::string& link : files_like(".debug/.build-id/*/*", fs::file_type::symlink)) {
      const std::string target = read_symlink(folder_ / link).lexically_relative("../../..");
      if (!target.starts_with("binaries/")) continue;
      add(link);
      linked.insert(target);
    }
    // A file system or a copy may have left out the links.
    if (linked.empty()) linked = binaries_named_in_capture();
    for (const std::string& file : files_like("binaries/*/*")) {
      const std::string id = fs::path(file).parent_path().filename();
      // A binary without a build id goes by a hash, and has no link.
      if (linked.contains(file) || id == fmt::format("{:016x}", stable_hash(content_of(file)))) {
        add(file);
      }
    }
  }

  /// The binaries' line tables name the one scenario.
  void add_source() {
    written_.insert(case_file::source);
    for (const std::string& binary : files_like("binaries/*/*")) {
      if (!has(binary)) continue;
      const std::string content = content_of(binary);
      for (const std::string& file : files_like("source/?*.*")) {
        const std::string name = '\0' + fs::path(file).filename().string() + '\0';
        if (content.find(name) != std::string::npos) add(file);
      }
    }
  }

  fs::path folder_;
  const std::vector<std::string>* entries_;
  std::set<std::string> written_;
};

/// case.json was written last. A copy of the case has its files in any order, but one right after
/// the other, so only those after a longer pause were changed.
std::vector<std::string> files_changed_later(const fs::path& folder,
                                             const std::vector<std::string>& entries) {
  constexpr double slowest_bytes_per_second = 1e7;
  constexpr double longest_pause_seconds = 2;
  std::multimap<fs::file_time_type, std::string> by_time;
  for (const std::string& entry : entries) {
    if (is_regular_file(symlink_status(folder / entry)))
      by_time.emplace(last_write_time(folder / entry), entry);
  }
  std::vector<std::string> changed;
  fs::file_time_type latest = last_write_time(folder / case_file::info);
  for (const auto& [time, entry] : by_time) {
    const double seconds_to_copy =
        static_cast<double>(file_size(folder / entry)) / slowest_bytes_per_second;
    if (std::chrono::duration<double>(time - latest).count() >
        longest_pause_seconds + seconds_to_copy) {
      changed.push_back(entry);
    } else {
      latest = std::max(latest, time);
    }
  }
  return changed;
}

}  // namespace

std::vector<std::string> users_entries_in_unlisted_case(const std::string& folder,
                                                        const CaseInfo& info) {
  const std::vector<std::string> entries = entries_below(folder);
  const ReleasedLayout layout(folder, entries, info);
  std::vector<std::string> found;
  std::ranges::copy_if(entries, std::back_inserter(found),
                       [&](const std::string& entry) { return !layout.has(entry); });
  std::ranges::move(files_changed_later(folder, entries), std::back_inserter(found));
  return found;
}

}  // namespace lbrsim::sim
