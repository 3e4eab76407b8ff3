#pragma once

#include "cli/common/arguments.hpp"
#include "perfdata/io/errors.hpp"
#include "validators/process/shard.hpp"

namespace lbrsim::cli {

inline void declare_shard(Arguments& arguments, validators::Shard& shard) {
  arguments.option("--shard", "I/N", "Do only part I of N, for 'lbrsim merge' to join; needs -o",
                   [&shard](const std::string& text) { shard = validators::Shard::parse(text); });
}

inline void check_shard_is_kept(const validators::Shard& shard, const std::string& folder) {
  if (shard.count > 1 && folder.empty())
    throw InputError("--shard needs -o DIR, a folder of its own for 'lbrsim merge' to read");
}

}  // namespace lbrsim::cli
