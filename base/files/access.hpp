#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/files/descriptor.hpp"

namespace lbrsim {

/// Who besides its owner may read a file, and so what is made from it. The default is everyone.
class Audience {
 public:
  Audience() = default;
  static Audience owner_alone() { return Audience(std::nullopt); }
  /// A pipe or a file with an access control list counts as its owner's alone.
  static Audience of(int descriptor);

  bool is_everyone() const { return is_everyone_; }
  /// Leaves those who are also in `other`.
  void narrow_to(const Audience& other);
  /// Takes all permissions for `file` from those who are not in the audience.
  void shut_others_out(const Descriptor& file) const;

 private:
  explicit Audience(std::optional<gid_t> group) : is_everyone_(false), group_(group) {}

  bool is_everyone_ = true;
  std::optional<gid_t> group_;
};

/// Whether `path` exists, and is protected against writing. That holds for root too.
bool is_read_only(const std::string& path);

/// Gives `successor` the mode, the access control lists, the group and the owner of `earlier`, as
/// far as we may and as `audience` allows. Returns false if there is no earlier file of its kind.
bool inherit_access(const std::string& earlier, const Descriptor& successor,
                    const Audience& audience);

}  // namespace lbrsim
