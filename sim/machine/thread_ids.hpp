#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace lbrsim::sim {

/// Hands out ids as Linux does: in turn, and round again to those that are free.
class ThreadIds {
 public:
  explicit ThreadIds(std::uint32_t count) : count_(count) {}

  /// Absent if all are in use at `clock`.
  std::optional<std::uint32_t> allocate(std::uint64_t clock) {
    for (std::uint32_t tried = 0; tried < count_; ++tried) {
      const std::uint32_t id = first_id + static_cast<std::uint32_t>(handed_out_++ % count_);
      std::uint64_t& free_since = free_since_[id];
      if (free_since >= clock) continue;
      free_since = never;
      return id;
    }
    return std::nullopt;
  }

  void release(std::uint32_t id, std::uint64_t clock) { free_since_[id] = clock; }

 private:
  static constexpr std::uint32_t first_id = 1000;
  static constexpr std::uint64_t never = ~std::uint64_t{0};

  std::uint32_t count_;
  std::uint64_t handed_out_ = 0;
  std::map<std::uint32_t, std::uint64_t> free_since_;
};

}  // namespace lbrsim::sim
