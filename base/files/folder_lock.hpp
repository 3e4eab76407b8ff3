#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/files/descriptor.hpp"
#include "base/files/leftovers.hpp"

namespace lbrsim {

/// Makes processes with one output folder take turns, whether or not the folder exists yet. On a
/// file system without locks it holds nobody back.
class FolderLock {
 public:
  /// `while_waiting` is called many times a second, and cancels by throwing.
  explicit FolderLock(const std::string& folder, const std::function<void()>& while_waiting = {});

 private:
  Descriptor locked_;
  std::optional<Leftover> file_;  // last, so that it is removed while it is still locked
};

}  // namespace lbrsim
