#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <optional>

#include "binary/elf/elf_file.hpp"

namespace lbrsim::binary {

/// A branch that a capture has seen leave a file's code.
struct SeenBranch {
  FileOffset from{};
  /// From its own address to its target, modulo 2^64; absent if the target was not recorded.
  std::optional<std::uint64_t> distance;
  bool is_call = false;
};

/// Tells whether a file is the one that ran, where no build id does. In the right file each
/// recorded branch is an instruction with that target. In another build hardly any is.
class BranchFit {
 public:
  static bool can_judge(const ElfFile& code);

  /// Each site counts once.
  void add(const ElfFile& code, const SeenBranch& branch);

  std::size_t sites() const { return sites_.size(); }
  std::size_t misfits() const { return misfits_; }
  /// More sites would tell nothing new.
  bool is_settled() const { return sites() >= enough_sites; }
  bool confirms() const { return misfits_ < sites() && !refutes(); }
  /// A ring can hold a stale entry, so one misfit beside sites that fit means nothing.
  bool raises_doubt() const { return misfits_ > 1 || (misfits_ == 1 && sites() == 1); }
  bool refutes() const { return raises_doubt() && misfits_ * sites_for_each_misfit > sites(); }

 private:
  static constexpr std::size_t enough_sites = 1000;
  static constexpr std::size_t sites_for_each_misfit = 10;

  absl::flat_hash_set<FileOffset> sites_;
  std::size_t misfits_ = 0;
};

}  // namespace lbrsim::binary
