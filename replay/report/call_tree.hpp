#pragma once

#include <string>
#include <vector>

#include "replay/report/profile.hpp"

namespace lbrsim::replay {

/// What makes two frames the same in a report.
enum class FrameKey : std::uint8_t { function, source_line, address };

struct NamingOptions {
  FrameKey key = FrameKey::function;
  bool inline_frames = false;
  /// Marks cut stacks, and frames that are guesses. A gap is shown in any case: without it, two
  /// functions would seem to call each other.
  bool marks = true;
};

/// A node of a call tree, as it is shown.
struct Label {
  enum class Kind : std::uint8_t {
    task,
    /// Stands outside a stack that does not reach its thread's root.
    cut,
    frame,
    /// Stands for any number of unknown calls within a stack.
    gap,
  };

  Kind kind = Kind::frame;
  TaskId task{};
  /// The function's name, or the task's.
  std::string name;
  bool is_inlined = false;
  /// Only if the frame is a guess, and is to be marked as one.
  std::optional<Origin> guess;
  binary::Module* module = nullptr;
  // These are set as far as the key asks for them, and never for a guessed site.
  std::string file;
  int line = 0;
  std::optional<FileOffset> offset;

  /// The name; and the line or the offset, if there is one and `with_place` is set.
  std::string description(bool with_place) const;
  /// The description, with " [stitched]" or " [inferred]" after a guess.
  std::string text(bool with_place = true) const;
  /// "file.c:12", or else the function.
  std::string source_text() const;
};

enum class LabelId : std::uint32_t {};

/// A profile with names in place of addresses: what every report and export is made from. Each
/// stack is a task, then perhaps the cut mark, then frames from the outermost inwards.
class CallTree {
 public:
  CallTree(const Profile& profile, const TaskTable& tasks, Locations& locations,
           const NamingOptions& options);
  /// Frees each part of the profile once it has served, so that the two are never whole at once.
  CallTree(Profile&& profile, const TaskTable& tasks, Locations& locations,
           const NamingOptions& options);

  const std::string& event_name() const { return event_name_; }
  bool has_stacks() const { return has_stacks_; }
  Weight total() const { return total_; }
  const StackTree<LabelId>& stacks() const { return stacks_; }
  const std::vector<Label>& labels() const { return labels_; }
  const Label& label_at(StackId stack) const { return labels_[index(stacks_.top(stack))]; }
  /// For each label, the first that is the same but for being a guess.
  std::vector<LabelId> merged_labels() const;
  /// Of the samples that end at `stack`.
  Weight self_weight(StackId stack) const { return weights_[stack]; }

  /// Calls `visit(path, weight)` for each stack that has samples, outermost label first, in the
  /// order in which the stacks first appeared.
  template <typename Visit>
  void for_each_sampled(Visit visit) const {
    std::vector<LabelId> path;
    stacks_.walk(
        [&](StackId stack) {
          path.push_back(stacks_.top(stack));
          if (self_weight(stack).samples > 0)
            visit(std::span<const LabelId>(path), self_weight(stack));
        },
        [&](StackId /*stack*/) { path.pop_back(); });
  }

 private:
  /// Returns what each of the profile's stacks has become.
  LargeVector<StackId> add_stacks(const Profile& profile, const TaskTable& tasks,
                                  Locations& locations, const NamingOptions& options);
  void add_weights(std::span<const SparseWeights::Entry> entries, std::span<const StackId> named);

  std::string event_name_;
  bool has_stacks_;
  Weight total_;
  StackTree<LabelId> stacks_;
  std::vector<Label> labels_;
  SparseWeights weights_;
};

/// The labels of a location, outermost first: more than one if calls were inlined there.
std::vector<Label> labels_of(LocationId location, Origin origin, Locations& locations,
                             const NamingOptions& options);

/// What follows a frame that is a guess in `guessed` of its weight: " [stitched]", or
/// " [40% stitched]" if the other samples measured it. Empty if none is a guess.
std::string guess_mark(Origin guess, double guessed, double weight);

}  // namespace lbrsim::replay
