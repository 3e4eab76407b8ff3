#include "replay/export/flame_stacks.hpp"

#include <algorithm>
#include <cmath>

namespace lbrsim::replay {
namespace {

Tone tone_of_kind(FrameKind kind) {
  switch (kind) {
    case FrameKind::recorded: return Tone::recorded;
    case FrameKind::stitched: return Tone::stitched;
    case FrameKind::inferred: return Tone::inferred;
    case FrameKind::wrong_recorded:
    case FrameKind::wrong_stitched:
    case FrameKind::wrong_inferred: return Tone::wrong;
    case FrameKind::missing:
    case FrameKind::gap:
    case FrameKind::cut: return Tone::missing;
    case FrameKind::plain: break;
  }
  return Tone::plain;
}

}  // namespace

FrameKind kind_of(Origin origin, bool is_right) {
  if (origin == Origin::stitched) return is_right ? FrameKind::stitched : FrameKind::wrong_stitched;
  if (origin == Origin::inferred) return is_right ? FrameKind::inferred : FrameKind::wrong_inferred;
  return is_right ? FrameKind::recorded : FrameKind::wrong_recorded;
}

FlameNameId FlameSide::intern(const std::string& name) {
  const FlameNameId next{static_cast<std::uint32_t>(names_.size())};
  const FlameNameId id = name_ids_.try_emplace(name, next).first->second;
  if (id == next) names_.push_back(name);
  return id;
}

FlameSide::Path FlameSide::add(std::span<const FlameFrame> frames) {
  Path path;
  std::uint32_t length = 0;
  for (std::size_t position = 0; position < frames.size(); ++position) {
    const FlameFrame& frame = frames[position];
    path.names = stacks_.push(path.names, frame.name);
    ++length;
    if (position + 1 == frames.size() || frames[position + 1].kind != frame.kind)
      path.kinds = kinds_.push(path.kinds, {frame.kind, std::exchange(length, 0)});
  }
  return path;
}

void FlameSide::copy_frames(Path path, std::vector<FlameFrame>& frames) const {
  std::size_t position = stacks_.depth(path.names);
  frames.resize(position);
  for (; path.kinds != empty_stack; path.kinds = kinds_.parent(path.kinds)) {
    for (auto [kind, left] = kinds_.top(path.kinds); left > 0; --left) {
      frames[--position] = {stacks_.top(path.names), kind};
      path.names = stacks_.parent(path.names);
    }
  }
}

std::vector<FlameSide::Run> FlameSide::runs(Path path) const {
  std::vector<Run> result;
  kinds_.copy_frames(path.kinds, result);
  std::ranges::reverse(result);
  return result;
}

void MeanConfidences::add(std::span<const std::uint16_t> values, std::uint64_t weight) {
  means_.resize(values.size());
  weight_ += static_cast<double>(weight);
  const auto share = static_cast<float>(static_cast<double>(weight) / weight_);
  std::ranges::transform(means_, values, means_.begin(),
                         [&](float mean, float value) { return mean + share * (value - mean); });
}

std::vector<std::uint16_t> MeanConfidences::rounded() const {
  std::vector<std::uint16_t> result(means_.size());
  std::ranges::transform(means_, result.begin(),
                         [](float mean) { return static_cast<std::uint16_t>(std::lround(mean)); });
  return result;
}

void FlameStacks::add(std::span<const FlameFrame> answer, std::span<const FlameFrame> true_frames,
                      Weight weight) {
  if (weight.period == 0) return;
  const FlameSide::Path given = sides_[answers].add(answer);
  const FlameSide::Path real = sides_[truth].add(true_frames);
  const auto [number, is_new] =
      entry_numbers_.try_emplace({given.names, given.kinds, real.names, real.kinds},
                                 static_cast<std::uint32_t>(entries_.size()));
  if (is_new) entries_.push_back({.paths = {given, real}});
  Entry& entry = entries_[number->second];
  entry.weight += weight;
  confidences_.clear();
  for (const FlameFrame& frame : answer) {
    if (is_inferred(frame.kind)) confidences_.push_back(frame.confidence);
  }
  entry.confidences.add(confidences_, weight.period);
}

FlameGraph FlameStacks::lay_out(Side which, unsigned width_pixels) const {
  FlameTree tree;
  // Both number their names in the order in which they come.
  for (const std::string& name : side(which).names()) tree.intern(name);
  std::vector<FlameFrame> frames;
  for (const Entry& entry : entries_) {
    side(which).copy_frames(entry.paths.at(which), frames);
    StackId stack = empty_stack;
    for (const FlameFrame& frame : frames) {
      stack = tree.push(stack, frame.name);
      tree.add(stack, tone_of_kind(frame.kind), entry.weight.period);
    }
  }
  return tree.lay_out(width_pixels);
}

}  // namespace lbrsim::replay
