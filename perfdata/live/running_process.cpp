#include "perfdata/live/running_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/errors.hpp"
#include "perfdata/live/host.hpp"

namespace lbrsim::perfdata {
namespace {

/// The entries of a folder in /proc that are numbers. The folder may vanish at any time.
std::vector<pid_t> ids_listed_in(const std::string& folder) {
  std::vector<pid_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos) ids.push_back(std::stoi(name));
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<pid_t> listed_threads(pid_t process) {
  return ids_listed_in(fmt::format("/proc/{}/task", process));
}

}  // namespace

std::vector<pid_t> running_processes() { return ids_listed_in("/proc"); }

std::vector<pid_t> threads_of(pid_t process) {
  std::vector<pid_t> threads = listed_threads(process);
  if (threads.empty()) throw InputError(fmt::format("there is no process {}", process));
  return threads;
}

void read_mappings(const std::string& maps_file, const std::function<void(Mmap)>& take) {
  // As in "7f00-7f80 r-xp 00026000 fe:00 1234   /usr/lib/libc.so.6".
  for (const std::string& line : system_file_lines(maps_file)) {
    Mmap mmap;
    std::uint64_t end = 0;
    char dash = 0;
    std::string permissions;
    std::string unused;
    std::string path;
    std::istringstream fields(line);
    fields >> std::hex >> mmap.start >> dash >> end >> permissions >> mmap.file_offset >> unused >>
        unused;
    if (!fields) continue;
    if (!std::getline(fields >> std::ws, path)) path = "//anon";
    mmap.executable = permissions.find('x') != std::string::npos;
    mmap.length = end - mmap.start;
    mmap.path = path;
    take(mmap);
  }
}

void describe_running_process(pid_t process, const std::function<void(const Record&)>& take) {
  const auto pid = static_cast<std::uint32_t>(process);
  for (const pid_t thread : listed_threads(process)) {
    const auto name = system_file_lines(fmt::format("/proc/{}/task/{}/comm", process, thread));
    if (!name.empty()) take(Comm{{pid, static_cast<std::uint32_t>(thread)}, name.front()});
  }
  read_mappings(fmt::format("/proc/{}/maps", process), [&](Mmap mmap) {
    mmap.pid = mmap.tid = pid;
    if (mmap.executable) take(mmap);
  });
}

}  // namespace lbrsim::perfdata
