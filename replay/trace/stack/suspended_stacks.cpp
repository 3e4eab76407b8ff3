#include "replay/trace/stack/suspended_stacks.hpp"

#include <algorithm>

namespace lbrsim::replay {

void SuspendedStacks::add(Frames frames) {
  if (frames.innermost() == nullptr) return;
  std::vector<Waiting>& all = by_site_[frames.innermost()->site.address];
  const auto twin = std::ranges::find(all, frames.hash(),
                                      [](const Waiting& waiting) { return waiting.frames.hash(); });
  if (twin != all.end()) {
    ++twin->count;
    return;
  }
  Waiting added{std::move(frames)};
  if (all.size() == max_possible_stacks) {
    for (const Waiting& waiting : all) {
      added = {added.frames.shared_with(waiting.frames), added.count + waiting.count};
    }
    all.clear();
  }
  if (added.frames.innermost() != nullptr) all.push_back(std::move(added));
}

std::vector<Frames> SuspendedStacks::resume(Address target) {
  std::vector<Frames> possible;
  const auto above = by_site_.lower_bound(target);
  if (above == by_site_.begin()) return possible;
  std::vector<Waiting>& all = std::prev(above)->second;
  if (all.empty() || !all[0].frames.innermost()->returns_to(target)) return possible;
  if (all.size() == 1 && --all[0].count == 0) {
    possible.push_back(std::move(all[0].frames));
    all.clear();
  }
  for (const Waiting& waiting : all) possible.push_back(waiting.frames);
  return possible;
}

}  // namespace lbrsim::replay
