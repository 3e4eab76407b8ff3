#pragma once

#include <limits>

#include "base/containers/stack_tree.hpp"
#include "base/progress.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/resolver.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// Scores stitchers on a capture that has no truth, against calls that it holds and that they are
/// not shown. Only those count that `safe` finds sound when it sees everything.
class HoldOut {
 public:
  struct Settings {
    /// Its stitcher and its `held_out` are replaced.
    replay::ResolverOptions resolver;
    /// The rest of a longer capture is left unread.
    std::uint64_t most_samples = std::numeric_limits<std::uint64_t>::max();
    Detail detail = Detail::figures;
    Progress progress;
  };

  /// Reads the capture. Throws an InputError if it has no call stacks.
  HoldOut(perfdata::Source capture, Settings settings);

  const perfdata::Metadata& metadata() const { return reader_.metadata(); }
  bool has_anchors() const { return anchor_count_ > 1; }
  /// The share of the samples that `safe` takes to their root, with nothing hidden.
  double rooted_share() const;

  /// Both leave out a stitcher that cannot work on this capture.
  Results score_outer_calls(unsigned kept, std::span<const std::string> stitchers);
  Results score_anchors(std::span<const std::string> stitchers);

 private:
  struct Call {
    Address address{};
    bool is_return_address = false;

    bool operator==(const Call&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, Call call) {  // NOLINT(readability-identifier-naming)
      return Hash::combine(std::move(hash), call.address);
    }
  };

  struct Recorded {
    StackId calls = empty_stack;
    bool is_rooted = false;
  };

  using Visit = std::function<void(const replay::ResolvedSample&)>;

  void replay(replay::Resolver& resolver, const Visit& visit);
  void note_recorded(const replay::ResolvedSample& sample, replay::Locations& locations);
  Score score(const replay::ResolverOptions& options);
  Results score_all(const replay::HeldOut& held_out, std::span<const std::string> stitchers);

  Settings settings_;
  perfdata::Reader reader_;
  StackTree<Call> tree_;
  std::vector<Recorded> recorded_;  // by sample
  HeldOutPart counts_;
  std::uint64_t anchor_count_ = 0;
  std::uint64_t rooted_count_ = 0;
};

}  // namespace lbrsim::validators
