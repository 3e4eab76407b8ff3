#include "replay/export/flame_confidences.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text/text.hpp"

namespace lbrsim::replay {

std::uint32_t FlameConfidences::number_of(const std::string& text) {
  const auto next = static_cast<std::uint32_t>(text_numbers_.size());
  return text_numbers_.try_emplace(text, next).first->second;
}

std::uint32_t FlameConfidences::find_number(const std::string& text) const {
  const auto found = text_numbers_.find(text);
  return found == text_numbers_.end() ? std::numeric_limits<std::uint32_t>::max() : found->second;
}

void FlameConfidences::add_frames(std::span<const Frame> frames) {
  for (const Frame& frame : std::views::reverse(frames)) {
    Key& texts = node_texts_[Profile::node_of(frame)];
    if (texts.empty()) {
      // A guessed site has its function's name and no more.
      const NamingOptions naming = frame.exact_site ? options_ : NamingOptions();
      for (const Label& label : labels_of(frame.location, frame.origin, *locations_, naming))
        texts.push_back(number_of(label.text()));
    }
    key_.insert(key_.end(), texts.begin(), texts.end());
    if (frame.origin == Origin::inferred)
      values_.insert(values_.end(), texts.size(), frame.confidence);
  }
}

void FlameConfidences::add(const ResolvedSample& sample) {
  const CallStack& stack = sample.stack;
  const bool has_inferred =
      stack.has_gap() || std::ranges::count(stack.frames, Origin::inferred, &Frame::origin) > 0;
  if (!options_.marks || !has_inferred) return;
  key_ = {number_of(printable(sample.event->name)), number_of(sample.thread->name)};
  values_.clear();
  add_frames(stack.outer_calls);
  if (stack.has_gap()) key_.push_back(number_of(std::string(gap_name)));
  add_frames(stack.frames);
  stacks_[key_].add(values_, std::max<std::uint64_t>(sample.sample->period, 1));
}

FlameConfidences::Finder::Finder(const FlameConfidences& confidences, const CallTree& tree)
    : confidences_(&confidences), tree_(&tree), event_(confidences.find_number(tree.event_name())) {
  for (const Label& label : tree.labels()) texts_.push_back(confidences.find_number(label.text()));
}

std::vector<std::uint16_t> FlameConfidences::Finder::of(std::span<const LabelId> path) const {
  if (confidences_->stacks_.empty()) return {};
  Key key{event_};
  for (const LabelId label : path) {
    if (tree_->labels()[index(label)].kind != Label::Kind::cut) key.push_back(texts_[index(label)]);
  }
  const auto found = confidences_->stacks_.find(key);
  return found == confidences_->stacks_.end() ? std::vector<std::uint16_t>()
                                              : found->second.rounded();
}

}  // namespace lbrsim::replay
