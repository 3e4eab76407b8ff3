#include "validators/outside/folded_score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "validators/outside/function_names.hpp"
#include "validators/score/scorer.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

/// The truth's shares and the tool's, by bare name.
class NamedProfile {
 public:
  NamedProfile(const Case& scored, const Progress& progress) {
    replay::Replay replay(scored.capture, {}, progress);
    TrueStacks truths(scored.truth, replay.resolver());
    NameChecker names(replay.locations(), false);
    while (const replay::ResolvedSample* sample = replay.next()) {
      const auto period = static_cast<double>(sample->sample->period);
      note_surroundings(*sample, replay.locations());
      with_anchors_.add(period);
      if (sample->is_anchor) continue;
      all_.add(period);
      const replay::CallStack* truth = truths.of(*sample);
      if (truth == nullptr) continue;
      scored_.add(period);
      ++stack_count_;
      for (const replay::Frame& frame : truth->frames) {
        Row* row = row_of(frame.location, names, replay.locations());
        if (row != nullptr && is_first_in_stack(*row)) row->truth.add(period);
      }
    }
  }

  void add(const FoldedStack& stack) {
    total_ += stack.weight;
    ++stack_count_;
    std::uint64_t frames = 0;
    std::span names(stack.names);
    if (!names.empty() && is_thread_name(names.front())) names = names.subspan(1);
    for (std::string_view name : names) {
      // The marks of FlameGraph's tools: in the kernel, inlined, and generated.
      if (name.ends_with("_[k]") || name.ends_with("_[i]") || name == "[cut]" || name == "[gap]")
        continue;
      if (name.ends_with("_[j]")) name.remove_suffix(4);
      const std::string bare = bare_function_name(name);
      if (kernel_functions_.contains(bare) && !by_name_.contains(bare)) continue;
      ++frames;
      if (!is_function_name(name) || unnamed_code_.contains(bare)) continue;
      Row& row = row_named(bare, printable(name));
      if (is_first_in_stack(row)) row.given += stack.weight;
    }
    deepest_ = std::max(deepest_, std::max<std::uint64_t>(frames, 1) - 1);
  }

  Score score() const {
    Score score{.deepest = deepest_, .is_joined = false};
    score.samples = static_cast<std::uint64_t>(all_.samples);
    score.unscored = score.samples - static_cast<std::uint64_t>(scored_.samples);
    const bool counts_samples = total_ * total_ <= all_.samples * all_.periods;
    const auto in_unit = [&](const Amount& amount) {
      return counts_samples ? amount.samples : amount.periods;
    };
    if (score.samples == score.unscored || in_unit(scored_) == 0) return score;
    if (total_ != in_unit(with_anchors_)) {
      const double surplus = (total_ - in_unit(all_)) * all_.samples / in_unit(all_);
      (surplus < 0 ? score.missing : score.repeated) =
          static_cast<std::uint64_t>(std::ceil(std::min(std::abs(surplus), 1e18)));
    } else if (with_anchors_.samples > all_.samples) {
      score.warnings.emplace_back("it counts the anchors, which the true profile leaves out");
    }
    for (const Row& row : rows_) {
      const double error =
          std::abs((total_ > 0 ? row.given / total_ : 0) - in_unit(row.truth) / in_unit(scored_));
      if (error <= score.profile_error) continue;
      score.profile_error = error;
      score.worst_function = row.name;
    }
    if (score.unscored > 0) {
      score.warnings.push_back(fmt::format("it counts {} that the true profile leaves out",
                                           counted(score.unscored, "unscored sample")));
    }
    if (has_unnamed_truth_)
      score.warnings.emplace_back("cannot tell the error of functions that have no symbol");
    return score;
  }

 private:
  struct Amount {
    double samples = 0;
    double periods = 0;

    void add(double period) {
      ++samples;
      periods += period;
    }
  };

  struct Row {
    std::string name;
    Amount truth;
    double given = 0;
    std::uint64_t last_stack = 0;
  };

  /// A recursive function counts once.
  bool is_first_in_stack(Row& row) const {
    return std::exchange(row.last_stack, stack_count_) != stack_count_;
  }

  Row& row_named(const std::string& bare, const std::string& shown) {
    Row*& row = by_name_[bare];
    if (row == nullptr) row = &rows_.emplace_back(Row{shown});
    return *row;
  }

  /// Null for code without a symbol.
  Row* row_of(replay::LocationId location, NameChecker& names, replay::Locations& locations) {
    const replay::FunctionId id = locations.describe(location).function;
    const auto [entry, is_new] = by_function_.try_emplace(id);
    if (!is_new) return entry->second;
    const replay::Function& function = locations.function(id);
    const std::vector<std::string> spellings = names.names_at(location);
    if (spellings.empty()) {
      has_unnamed_truth_ = true;
      unnamed_code_.insert(bare_function_name(function.name));
      return nullptr;
    }
    entry->second = &row_named(spellings.front(), function.name);
    for (const std::string& alias : spellings) by_name_.try_emplace(alias, entry->second);
    return entry->second;
  }

  /// What a line may hold beside the functions of user space.
  void note_surroundings(const replay::ResolvedSample& sample, replay::Locations& locations) {
    thread_names_.insert(with_underscores(sample.thread->name));
    for (const replay::Frame& frame :
         std::span(sample.stack.frames).first(sample.stack.kernel_frames)) {
      kernel_functions_.insert(bare_function_name(locations.function_at(frame.location).name));
    }
  }

  static std::string with_underscores(std::string_view name) {
    std::string text(name);
    std::ranges::replace(text, ' ', '_');
    return text;
  }

  /// Alone, or as in "name-12/13".
  bool is_thread_name(std::string_view printed) const {
    const std::string name = with_underscores(printable(printed));
    const std::size_t dash = name.find_last_not_of("0123456789/?");
    return thread_names_.contains(name) || (dash != std::string::npos && name[dash] == '-' &&
                                            thread_names_.contains(name.substr(0, dash)));
  }

  std::deque<Row> rows_;
  std::map<std::string, Row*> by_name_;
  absl::flat_hash_map<replay::FunctionId, Row*> by_function_;
  std::set<std::string> thread_names_;
  std::set<std::string> kernel_functions_;
  std::set<std::string> unnamed_code_;
  bool has_unnamed_truth_ = false;
  Amount with_anchors_;
  Amount all_;
  Amount scored_;
  double total_ = 0;
  std::uint64_t stack_count_ = 0;
  std::uint64_t deepest_ = 0;
};

}  // namespace

Score score_folded_stacks(const Case& scored, LineReader& lines, const Progress& progress) {
  NamedProfile profile(scored, progress);
  for (FoldedStack stack; read_folded_stack(lines, stack);) profile.add(stack);
  return profile.score();
}

}  // namespace lbrsim::validators
