#include "validators/hardware/pack/tar_archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim::validators {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

/// Many times what the largest validation takes, so that a small file cannot fill the disk.
constexpr std::int64_t most_unpacked_bytes = 256 << 20;
constexpr std::size_t most_tar_entries = 10'000;

void check_archive(bool is_sound, const Archive& tar, const std::string& path,
                   std::string_view failure) {
  if (is_sound) return;
  const char* cause = archive_error_string(tar.get());
  throw InputError::in_file(path, fmt::format("{}: {}", failure, cause != nullptr ? cause : "?"));
}

la_ssize_t append_block(archive* /*tar*/, void* stored, const void* block, std::size_t size) {
  static_cast<ByteWriter*>(stored)->append({static_cast<const std::byte*>(block), size});
  return static_cast<la_ssize_t>(size);
}

bool add_tar_entry(const TarEntry& added, const Archive& tar) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), added.name.c_str());
  archive_entry_set_mode(entry.get(), added.target.empty() ? S_IFREG | 0600 : S_IFLNK | 0777);
  archive_entry_set_size(entry.get(), std::ssize(added.content));
  if (!added.target.empty()) archive_entry_set_symlink(entry.get(), added.target.c_str());
  return archive_write_header(tar.get(), entry.get()) == ARCHIVE_OK &&
         archive_write_data(tar.get(), added.content.data(), added.content.size()) ==
             std::ssize(added.content);
}

}  // namespace

std::uint64_t write_tar(const std::string& path, const std::vector<TarEntry>& entries) {
  ByteWriter stored;
  const Archive tar(archive_write_new(), archive_free);
  const auto add = [&](const TarEntry& entry) { return add_tar_entry(entry, tar); };
  check_archive(
      archive_write_set_format_ustar(tar.get()) == ARCHIVE_OK &&
          archive_write_add_filter_xz(tar.get()) == ARCHIVE_OK &&
          archive_write_set_bytes_in_last_block(tar.get(), 1) == ARCHIVE_OK &&
          archive_write_open(tar.get(), &stored, nullptr, append_block, nullptr) == ARCHIVE_OK &&
          std::ranges::all_of(entries, add) && archive_write_close(tar.get()) == ARCHIVE_OK,
      tar, path, "cannot pack");
  OutputFile file(path, Audience::owner_alone());
  file.write(stored.bytes());
  file.commit();
  return stored.size();
}

void read_tar(const std::string& path,
              const std::function<void(const std::string& name, Bytes content)>& take) {
  constexpr std::size_t block_bytes = 1U << 16U;
  constexpr std::string_view failure = "is no pack of lbrsim's, or is damaged or cut short";
  const Archive tar(archive_read_new(), archive_free);
  archive_read_support_filter_xz(tar.get());
  archive_read_support_format_tar(tar.get());
  check_archive(archive_read_open_filename(tar.get(), path.c_str(), block_bytes) == ARCHIVE_OK, tar,
                path, failure);
  std::int64_t room = most_unpacked_bytes;
  archive_entry* entry = nullptr;
  for (std::size_t count = 0;; ++count) {
    const int status = archive_read_next_header(tar.get(), &entry);
    if (status == ARCHIVE_EOF) return;
    check_archive(status == ARCHIVE_OK && archive_entry_pathname(entry) != nullptr, tar, path,
                  failure);
    const std::filesystem::path name = archive_entry_pathname(entry);
    if (name.is_absolute() || std::ranges::count(name, "..") > 0)
      throw InputError::in_file(path, fmt::format("the name {} leads out of it", name.string()));
    const std::int64_t size = archive_entry_size(entry);
    if (size < 0 || size > room || count == most_tar_entries)
      throw InputError::in_file(path, "is no pack of lbrsim's: it holds too much");
    room -= size;
    if (!S_ISREG(archive_entry_mode(entry))) continue;
    std::vector<std::byte> content(static_cast<std::size_t>(size));
    check_archive(archive_read_data(tar.get(), content.data(), content.size()) == size, tar, path,
                  failure);
    take(name, content);
  }
}

}  // namespace lbrsim::validators
