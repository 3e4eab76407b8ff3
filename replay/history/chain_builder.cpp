#include "replay/history/chain_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "binary/code/return_address.hpp"

namespace lbrsim::replay {
namespace {

/// How many words at the start of a callchain perf takes to repeat the branches. Each branch gets
/// one chance to pass a context marker, or a return address just behind its source.
std::size_t overlapping_words(const History& history, std::span<const std::uint64_t> words) {
  constexpr binary::CallLength perfs_call_length{1, 8};
  std::size_t count = 0;
  for (const HistoryEntry& entry : history) {
    if (count == words.size()) break;
    const std::uint64_t word = words[count];
    if (word >= PERF_CONTEXT_MAX ||
        binary::is_return_address(Address{word}, Address{entry.branch.from}, perfs_call_length))
      ++count;
  }
  return count;
}

}  // namespace

const std::vector<ChainLink>& ChainBuilder::build(const ResolvedSample& sample) {
  read_history(sample.event->has_plain_branches() ? sample.sample->branches
                                                  : std::span<const perfdata::Branch>(),
               history_);
  if (resolver_->options().imitate_perf && !sample.event->has_lbr_call_stack()) {
    build_as_perf(sample);
  } else {
    build_whole(sample);
  }
  return chain_;
}

void ChainBuilder::add_branches() {
  chain_.resize(2 * history_.size());
  auto link = chain_.begin();
  for (const HistoryEntry& entry : history_) {
    const Address to{entry.branch.to};
    const Address from{entry.branch.from};
    *link++ = {{to, resolver_->locate(to)}, ChainRole::target, &entry};
    *link++ = {{from, resolver_->locate(from)}, ChainRole::source, &entry};
  }
}

void ChainBuilder::build_whole(const ResolvedSample& sample) {
  drop_artefacts(history_, oddities_);
  collapse_loops(history_);
  history_.resize(
      std::min(history_.size(), resolver_->options().max_stack.value_or(history_.size())));
  add_branches();
  if (sample.has_stack()) {
    for (const Frame& frame : sample.stack.frames) chain_.push_back({frame});
  }
  if (!callee_order_) std::ranges::reverse(chain_);
}

void ChainBuilder::build_as_perf(const ResolvedSample& sample) {
  if (history_.size() > perf_max_stack) {
    ++overlong_samples_;
    history_.clear();
  }
  const std::size_t max_stack = resolver_->options().max_stack.value_or(perf_max_stack);
  if (!callee_order_) std::ranges::reverse(history_);
  history_.resize(std::min(history_.size(), max_stack));
  const std::size_t skipped_words =
      callee_order_ ? overlapping_words(history_, sample.sample->callchain) : 0;
  remove_loops_as_perf(history_);
  add_branches();
  add_callchain_as_perf(sample, skipped_words, max_stack);
}

void ChainBuilder::add_callchain_as_perf(const ResolvedSample& sample, std::size_t skipped_words,
                                         std::size_t max_stack) {
  const auto words = sample.sample->callchain;
  // perf shortens the callchain by one word for each branch, whether or not they overlap.
  const std::size_t eligible = words.size() - std::min(words.size(), history_.size());
  std::size_t frame_count = 0;
  for (std::size_t step = skipped_words; step < eligible && frame_count < max_stack; ++step) {
    const std::size_t position = callee_order_ ? step : words.size() - 1 - step;
    if (words[position] >= PERF_CONTEXT_MAX) continue;
    // A marker that was skipped never takes effect, so kernel frames are looked up as user ones.
    std::uint64_t context = PERF_CONTEXT_USER;
    for (std::size_t earlier = skipped_words; earlier < position; ++earlier) {
      if (words[earlier] >= PERF_CONTEXT_MAX) context = words[earlier];
    }
    chain_.push_back({resolver_->frame_at(words[position], context != PERF_CONTEXT_USER)});
    ++frame_count;
  }
}

std::vector<std::string> ChainBuilder::warnings() const {
  std::vector<std::string> lines;
  if (!oddities_.summary().empty()) lines.push_back(oddities_.summary());
  if (overlong_samples_ > 0) {
    lines.push_back(fmt::format("perf 6.1 ignores the branches of {} with more than {}",
                                counted(overlong_samples_, "sample"), perf_max_stack));
  }
  return lines;
}

}  // namespace lbrsim::replay
