#pragma once

#include "base/errors.hpp"
#include "base/process/shard.hpp"
#include "cli/common/arguments.hpp"

namespace lbrsim::cli {

inline void declare_shard(Arguments& arguments, Shard& shard) {
  arguments.option("--shard", "I/N", "Do only part I of N, for 'lbrsim merge' to join; needs -o",
                   [&shard](const std::string& text) { shard = Shard::parse(text); });
}

inline void check_shard_is_kept(const Shard& shard, const std::string& folder) {
  if (shard.count > 1 && folder.empty())
    throw InputError("--shard needs -o DIR, a folder of its own for 'lbrsim merge' to read");
}

}  // namespace lbrsim::cli
