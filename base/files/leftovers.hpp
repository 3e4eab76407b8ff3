#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace lbrsim {

/// A file or folder of ours that must not outlive the process. It goes with this object, or at
/// `remove_leftovers`.
class Leftover {
 public:
  explicit Leftover(std::string path);
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover();

  const std::string& path() const { return path_; }
  /// The path is no longer ours to remove.
  void release();

 private:
  std::string path_;
  std::optional<std::size_t> slot_;
  bool is_ours_ = true;
};

/// For a process that ends without running its destructors. Safe in a signal handler. A forked
/// child leaves those of its parent alone.
void remove_leftovers();

}  // namespace lbrsim
