#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "replay/export/flame_stacks.hpp"
#include "replay/report/call_tree.hpp"

namespace lbrsim::replay {

/// The mean confidence of each inferred frame of each stack. A `Profile` has no room for it, since
/// only a flame graph shows it, so this is given the same samples and finds a stack by its texts.
class FlameConfidences {
 public:
  /// `options` are those of the call tree to come.
  FlameConfidences(Locations& locations, const NamingOptions& options)
      : locations_(&locations), options_(options) {}

  void add(const ResolvedSample& sample);

  /// Finds the stacks of one call tree.
  class Finder {
   public:
    Finder(const FlameConfidences& confidences, const CallTree& tree);
    /// One for each inferred label of `path`, outermost first; none if the stack was not seen.
    std::vector<std::uint16_t> of(std::span<const LabelId> path) const;

   private:
    const FlameConfidences* confidences_;
    const CallTree* tree_;
    std::uint32_t event_;
    std::vector<std::uint32_t> texts_;  // by label
  };

 private:
  /// The event, the task, and then the labels from the outermost.
  using Key = std::vector<std::uint32_t>;

  std::uint32_t number_of(const std::string& text);
  std::uint32_t find_number(const std::string& text) const;
  void add_frames(std::span<const Frame> frames);

  Locations* locations_;
  NamingOptions options_;
  absl::flat_hash_map<std::string, std::uint32_t> text_numbers_;
  absl::flat_hash_map<Profile::Node, Key> node_texts_;
  absl::flat_hash_map<Key, MeanConfidences> stacks_;
  // Of the sample being added.
  Key key_;
  std::vector<std::uint16_t> values_;
};

}  // namespace lbrsim::replay
