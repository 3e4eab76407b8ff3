#include "sim/case/case_contents.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/placement.hpp"
#include "base/text/text.hpp"
#include "sim/case/case_info.hpp"
#include "sim/case/unlisted_case.hpp"

namespace lbrsim::sim {
namespace {

namespace fs = std::filesystem;

/// Beyond this only the size is compared, so that a huge capture is not read again.
constexpr std::uint64_t max_summed_bytes = 4U << 20U;
constexpr std::size_t max_contents_bytes = 64U << 20U;

std::string size_and_checksum(const std::string& path) {
  InputFile file(path);
  const std::uint64_t size = file.size().value_or(0);
  const auto start = file.read_section(0, std::min(size, max_summed_bytes), "content");
  return fmt::format("{} {:08x}", size,
                     ::crc32_z(0, reinterpret_cast<const Bytef*>(start.data()), start.size()));
}

std::string line_for_entry(const fs::path& folder, const std::string& entry) {
  const fs::path path = folder / entry;
  const fs::file_status status = fs::symlink_status(path);
  std::string kind = "other";
  if (is_regular_file(status)) kind = "file " + size_and_checksum(path);
  if (is_directory(status)) kind = "folder";
  if (is_symlink(status)) kind = "link " + fs::read_symlink(path).string();
  return printable(entry) + "\t" + printable(kind);
}

std::vector<std::string> entries_unlike_the_list(const std::string& folder) {
  const std::string text = read_text_file(folder + "/" + contents_file, max_contents_bytes);
  const std::vector<std::string_view> lines = split_list(text, '\n');
  const std::set<std::string_view> listed(lines.begin(), lines.end());
  std::vector<std::string> entries = entries_below(folder);
  std::erase_if(entries, [&](const std::string& entry) {
    return entry == contents_file || listed.contains(trimmed(line_for_entry(folder, entry)));
  });
  return entries;
}

bool is_source_with(std::string_view text, const fs::path& folder, const fs::path& entry) {
  const fs::path path = folder / entry;
  return !text.empty() && entry.parent_path() == case_file::source &&
         is_regular_file(symlink_status(path)) && file_size(path) == text.size() &&
         read_text_file(path, text.size()) == text;
}

}  // namespace

std::string list_contents(const std::string& folder) {
  std::string text;
  for (const std::string& entry : entries_below(folder))
    text += line_for_entry(folder, entry) + "\n";
  return text;
}

void check_case_is_untouched(const std::string& folder, std::string_view kept_source) {
  CaseInfo info;
  try {
    info = CaseInfo::load(folder);
  } catch (const InputError&) {
    throw InputError::in_file(folder,
                              "is not empty and is not a case folder, so it is not replaced");
  }
  const bool has_list = fs::is_regular_file(folder + "/" + contents_file);
  for (const std::string& entry :
       has_list ? entries_unlike_the_list(folder) : users_entries_in_unlisted_case(folder, info)) {
    if (is_source_with(kept_source, folder, entry)) continue;
    throw InputError::in_file(
        folder, fmt::format("holds '{}', which was added or changed after the case was made; move "
                            "it away first",
                            entry));
  }
}

}  // namespace lbrsim::sim
