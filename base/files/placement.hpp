#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/access.hpp"
#include "base/files/folder.hpp"

namespace lbrsim {

/// The absolute path, with its parent in place. A symbolic link to a folder stays a link.
std::string prepare_destination(const std::string& destination);

/// All that is in an output folder, at any depth, sorted and relative to it. Follows no link, and
/// leaves out where a StagedFolder is or was at work.
std::vector<std::string> entries_below(const std::string& folder);

/// An output folder that appears whole, at `commit`, or not at all. What it replaces hands on its
/// mode, file by file.
class StagedFolder {
 public:
  /// Throws an InputError unless all that the destination holds may go. Not called if it is empty.
  using CheckEarlier = std::function<void()>;

  /// Refuses a destination that is a file, is read-only, or fails `check_earlier`. `content` names
  /// what it is wanted for, as in "a case".
  StagedFolder(std::string destination, std::string_view content, CheckEarlier check_earlier);

  /// Where the content is until it is committed. Nobody else can get there.
  const std::string& path() const { return path_; }
  void narrow_audience_to(const Audience& audience) { audience_.narrow_to(audience); }
  void commit();

 private:
  std::string checked_place() const;
  void set_access() const;
  bool move_in_one_step() const;
  void move_entry_by_entry() const;

  std::string name_;  // as the user gave it
  std::string content_;
  CheckEarlier check_earlier_;
  std::string destination_;
  bool is_filled_in_place_;
  TemporaryFolder staging_;
  std::string path_;
  Audience audience_;
};

}  // namespace lbrsim
