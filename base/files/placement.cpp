#include "base/files/placement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <ranges>

#include "base/errors.hpp"
#include "base/files/links.hpp"

namespace lbrsim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view inner_staging_prefix = ".lbrsim-partial-";

std::vector<std::string> entries_at_top(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error))
    names.push_back(entry.path().filename());
  if (error) throw InputError::in_file(folder, "cannot read the folder: " + error.message());
  return names;
}

/// Whether the folder itself has to stay: the user's shell is in it, it is a mount point, or its
/// parent does not let it go.
bool cannot_be_replaced(const std::string& folder) {
  struct statx status{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_UID, &status) != 0) return false;
  const fs::path parent = fs::path(folder).parent_path();
  std::error_code ignored;
  return fs::equivalent(folder, ".", ignored) || status.stx_uid != ::geteuid() ||
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 || is_read_only(parent);
}

Descriptor open_entry(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
}

/// While this exists, no signal can end the process halfway.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &earlier_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

}  // namespace

std::string prepare_destination(const std::string& destination) {
  if (destination.empty()) throw InputError("the output folder's name is empty");
  const auto without_last_slash = [](const fs::path& path) {
    return path.has_filename() ? path : path.parent_path();
  };
  std::error_code error;
  if (destination == "-" || (open_file_named(destination) && !fs::is_directory(destination, error)))
    throw InputError::in_file(destination, "is a stream, and this output is a folder; name one");
  const fs::path target = behind_links(without_last_slash(fs::absolute(destination)));
  const fs::path path = without_last_slash(fs::weakly_canonical(target, error));
  if (error) throw InputError::in_file(destination, "cannot be reached: " + error.message());
  make_folders(path.parent_path());
  return path;
}

std::vector<std::string> entries_below(const std::string& folder) {
  std::vector<std::string> entries;
  for (const std::string& name : entries_at_top(folder)) {
    if (name.starts_with(inner_staging_prefix)) continue;
    entries.push_back(name);
    const fs::path path = fs::path(folder) / name;
    if (!fs::is_directory(fs::symlink_status(path))) continue;
    for (const std::string& inner : entries_below(path)) entries.push_back(fs::path(name) / inner);
  }
  std::ranges::sort(entries);
  return entries;
}

StagedFolder::StagedFolder(std::string destination, std::string_view content,
                           CheckEarlier check_earlier)
    : name_(std::move(destination)),
      content_(content),
      check_earlier_(std::move(check_earlier)),
      destination_(checked_place()),
      is_filled_in_place_(cannot_be_replaced(destination_)),
      staging_(is_filled_in_place_ ? fmt::format("{}/{}", destination_, inner_staging_prefix)
                                   : name_beside(destination_, ".partial-")),
      // mkdtemp makes a private folder, so ours is one inside it, with the usual permissions.
      path_(staging_ / "new") {
  make_folders(path_);
}

std::string StagedFolder::checked_place() const {
  const std::string place = prepare_destination(name_);
  std::error_code ignored;
  if (!fs::exists(place, ignored)) return place;
  if (!fs::is_directory(place, ignored))
    throw InputError::in_file(name_, fmt::format("is a file; {} needs a folder", content_));
  const bool is_empty = std::ranges::all_of(entries_at_top(place), [](const std::string& name) {
    return name.starts_with(inner_staging_prefix);
  });
  if (!is_empty) check_earlier_();
  if (is_read_only(place)) throw InputError::in_file(name_, "is read-only, so it is not replaced");
  for (const std::string& entry : entries_below(place)) {
    const fs::path path = fs::path(place) / entry;
    if (fs::is_symlink(path, ignored)) continue;
    if (is_read_only(path))
      throw InputError::in_file(name_, fmt::format("holds '{}', which is read-only", entry));
    if (fs::equivalent(path, ".", ignored))
      throw InputError::in_file(name_, "holds the current folder, so it is not replaced");
  }
  return place;
}

void StagedFolder::commit() {
  checked_place();
  set_access();
  if (is_filled_in_place_ || !move_in_one_step()) move_entry_by_entry();
}

void StagedFolder::set_access() const {
  // A folder that was there keeps its mode whatever comes into it.
  if (!inherit_access(destination_, open_entry(path_), {})) {
    if (audience_.is_everyone()) return;
    audience_.shut_others_out(open_entry(path_));
  }
  for (const std::string& entry : entries_below(path_)) {
    const Descriptor file = open_entry(fs::path(path_) / entry);
    if (file.is_open() && !inherit_access(fs::path(destination_) / entry, file, audience_))
      audience_.shut_others_out(file);
  }
}

/// What is replaced ends up in the staging folder. Not every file system can exchange two names.
bool StagedFolder::move_in_one_step() const {
  return ::rename(path_.c_str(), destination_.c_str()) == 0 ||
         ::renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) == 0;
}

void StagedFolder::move_entry_by_entry() const {
  const fs::path aside = staging_ / "earlier";
  make_folders(aside);
  make_folders(destination_);
  std::vector<std::pair<fs::path, fs::path>> moves;
  for (const std::string& name : entries_at_top(destination_)) {
    const fs::path earlier = fs::path(destination_) / name;
    if (earlier != staging_.path()) moves.emplace_back(earlier, aside / name);
  }
  for (const std::string& name : entries_at_top(path_))
    moves.emplace_back(fs::path(path_) / name, fs::path(destination_) / name);

  const SignalsHeld held;
  for (std::size_t done = 0; done < moves.size(); ++done) {
    if (::rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
    const InputError error = InputError::from_errno(name_, "replace");
    for (const auto& [from, to] : moves | std::views::take(done) | std::views::reverse)
      ::rename(to.c_str(), from.c_str());
    throw InputError(error);
  }
}

}  // namespace lbrsim
