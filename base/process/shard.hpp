#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace lbrsim {

/// One of `count` parts of a numbered list of jobs. The jobs are dealt out in turn, so that the
/// parts take about as long as each other. The default is the whole list.
struct Shard {
  static constexpr std::uint64_t max_count = 100'000;

  /// From 1 to `count`.
  std::uint64_t index = 1;
  std::uint64_t count = 1;

  /// Reads "I/N". Throws an InputError for anything else.
  static Shard parse(std::string_view text);

  /// Jobs count from 0.
  bool owns(std::uint64_t job) const { return job % count == index - 1; }
  std::string text() const;

  bool operator==(const Shard&) const = default;
};

/// The folders that are to be merged. Each shard must be there exactly once, or an InputError says
/// which is not.
class ShardFolders {
 public:
  void add(Shard shard, const std::string& folder);
  void check_none_missing() const;

 private:
  std::map<std::uint64_t, std::string> by_index_;
  std::uint64_t count_ = 0;
};

}  // namespace lbrsim
