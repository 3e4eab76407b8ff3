#include "base/files/links.hpp"

#include <charconv>
#include <filesystem>

namespace lbrsim {
namespace {

/// As many as Linux follows.
constexpr int max_links = 40;

std::optional<OpenFileName> open_file_at(const std::filesystem::path& path) {
  const std::string name = path.filename();
  int number = 0;
  const char* end = name.data() + name.size();
  if (name.empty() || std::from_chars(name.data(), end, number).ptr != end) return std::nullopt;
  std::error_code ignored;
  const auto folder = std::filesystem::canonical(path.parent_path() / ".", ignored);
  if (folder.filename() != "fd" || !folder.string().starts_with("/proc/")) return std::nullopt;
  const std::string own = std::filesystem::canonical("/proc/self", ignored);
  return OpenFileName{folder.string().starts_with(own + "/"), number};
}

}  // namespace

std::string behind_links(const std::string& path) {
  std::filesystem::path place = path;
  for (int count = 0; count < max_links && !open_file_at(place); ++count) {
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(place, no_link);
    if (no_link) break;
    place = place.parent_path() / target;
  }
  return place;
}

std::optional<OpenFileName> open_file_named(const std::string& path) {
  return open_file_at(behind_links(path));
}

}  // namespace lbrsim
