#include "replay/stitch/explained_perf_stitcher.hpp"

#include <fmt/core.h>

#include "replay/process/threads.hpp"
#include "replay/stitch/explanation.hpp"
#include "replay/stitch/perf_stitcher.hpp"

namespace lbrsim::replay {
namespace {

class ExplainedPerfStitcher : public Stitcher {
 public:
  ExplainedPerfStitcher(Locations& locations, Explanation& explanation)
      : locations_(&locations), explanation_(&explanation) {}

  void stitch(const RingSample& sample, CallStack& stack) override {
    rule_.stitch(sample, stack);
    if (explanation_->is_wanted) explanation_->reasons.clear();
    if (!sample.hw_index || !sample.ring_depth) {
      if (explanation_->is_wanted) explanation_->add("Adds nothing: " + obstacles().front() + ".");
      return;
    }
    History& history = threads_[sample.thread.serial];
    // The rule's outermost calls stay, and those that have just left the ring join them.
    history.sources.resize(stack.calls().size() - sample.entries.size(), history.number);
    if (explanation_->is_wanted) {
      explanation_->add(verdict(sample, *sample.hw_index, *sample.ring_depth, history));
      const std::size_t outermost = stack.calls().size();
      for (std::size_t call = sample.entries.size() + 1; call <= outermost; ++call) {
        explanation_->add(call, fmt::format("copied from the ring of sample {}",
                                            history.sources[outermost - call]));
      }
    }
    history.entries.assign(sample.entries.begin(), sample.entries.end());
    history.hw_index = *sample.hw_index;
    history.number = explanation_->sample_number;
    history.has_sample = true;
  }

  void forget(ThreadSerial thread) override {
    rule_.forget(thread);
    threads_.erase(thread);
  }
  std::vector<std::string> obstacles() const override { return rule_.obstacles(); }

 private:
  /// Of a thread's previous sample.
  struct History {
    bool has_sample = false;
    std::uint64_t number = 0;
    std::vector<perfdata::Branch> entries;
    std::uint64_t hw_index = 0;
    /// The sample that each carried call is from, outermost first.
    std::vector<std::uint64_t> sources;
  };

  std::string name_of_entry(const RingSample& sample, const perfdata::Branch& entry) const {
    return place_name(*locations_, sample.thread.memory().locate(Address{entry.from}));
  }

  std::string verdict(const RingSample& sample, std::uint64_t hw_index, unsigned depth,
                      const History& previous) const {
    if (sample.entries.empty()) return "Adds nothing: the ring is empty, so no entry can match.";
    if (!previous.has_sample) return "Adds nothing: this is the thread's first sample.";
    const perfdata::Branch& oldest = sample.entries.back();
    const std::uint64_t slot = (hw_index + 1 + depth - sample.entries.size() % depth) % depth;
    const std::string entry =
        fmt::format("oldest entry, {} in slot {},", name_of_entry(sample, oldest), slot);
    const std::string earlier =
        fmt::format("sample {}, the thread's previous one", previous.number);
    const auto holds_it = [&](std::uint64_t position) {
      return position < previous.entries.size() && previous.entries[position] == oldest;
    };
    if (holds_it(position_in_previous(sample.entries.size(), hw_index, depth, previous.hw_index))) {
      return fmt::format("The {} was in the same slot in {}. {}", entry, earlier,
                         previous.sources.empty()
                             ? "Nothing lay outside it there, so nothing is added."
                             : "What lay outside it there is taken to be still running.");
    }
    const std::uint64_t position = (previous.hw_index + depth - slot) % depth;
    if (holds_it(position)) {
      return fmt::format(
          "Adds nothing: the {} was in the same slot in {}, but perf does not reduce the slot "
          "modulo the ring's depth, and looks elsewhere.",
          entry, earlier);
    }
    std::string content = "was empty";
    if (position < previous.entries.size()) {
      content = previous.entries[position].from == oldest.from
                    ? "held the same call with another target, flags or cycles"
                    : "held " + name_of_entry(sample, previous.entries[position]);
    }
    return fmt::format("Adds nothing: the {} does not match {}, where that slot {}.", entry,
                       earlier, content);
  }

  PerfStitcher rule_;
  Locations* locations_;
  Explanation* explanation_;
  absl::flat_hash_map<ThreadSerial, History> threads_;
};

}  // namespace

std::unique_ptr<Stitcher> make_explained_perf_stitcher(Locations& locations,
                                                       Explanation& explanation) {
  return std::make_unique<ExplainedPerfStitcher>(locations, explanation);
}

}  // namespace lbrsim::replay
