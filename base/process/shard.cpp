#include "base/process/shard.hpp"

#include <fmt/format.h>

#include <vector>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim {

Shard Shard::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto index = parse_count(text.substr(0, slash));
  const auto count =
      slash == std::string_view::npos ? std::nullopt : parse_count(text.substr(slash + 1));
  if (!index || !count) throw InputError(fmt::format("expected I/N, as in 2/8, found '{}'", text));
  if (*count < 1 || *count > max_count) {
    throw InputError(
        fmt::format("there can be 1 to {} shards, not {}", with_separators(max_count), *count));
  }
  if (*index < 1 || *index > *count) {
    throw InputError(fmt::format("shards count from 1/{0} to {0}/{0}, found '{1}'", *count, text));
  }
  return {*index, *count};
}

std::string Shard::text() const { return fmt::format("{}/{}", index, count); }

void ShardFolders::add(Shard shard, const std::string& folder) {
  count_ = shard.count;
  const auto [earlier, is_new] = by_index_.emplace(shard.index, folder);
  if (is_new) return;
  throw InputError(
      fmt::format("shard {} is given twice: {} and {}", shard.text(), earlier->second, folder));
}

void ShardFolders::check_none_missing() const {
  constexpr std::size_t shown = 10;
  std::vector<std::string> missing;
  for (std::uint64_t index = 1; index <= count_ && missing.size() < shown; ++index) {
    if (!by_index_.contains(index)) missing.push_back(Shard{index, count_}.text());
  }
  if (missing.empty()) return;
  const std::uint64_t all = count_ - by_index_.size();
  if (all > shown) missing.push_back(fmt::format("and {} more", with_separators(all - shown)));
  throw InputError(
      fmt::format("missing shard{} {}", all == 1 ? "" : "s", fmt::join(missing, ", ")));
}

}  // namespace lbrsim
