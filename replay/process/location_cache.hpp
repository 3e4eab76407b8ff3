#pragma once

#include <deque>
#include <optional>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

/// Something worked out once for each location, such as its line of output.
template <typename Value>
class LocationCache {
 public:
  template <typename Compute>
  const Value& get(LocationId id, Compute compute) {
    if (index(id) >= values_.size()) values_.resize(index(id) + 1);
    std::optional<Value>& value = values_[index(id)];
    return value ? *value : value.emplace(compute());
  }

 private:
  std::deque<std::optional<Value>> values_;  // growing moves none of them
};

}  // namespace lbrsim::replay
