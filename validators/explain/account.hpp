#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/stitch/explanation.hpp"
#include "validators/score/case.hpp"
#include "validators/score/grade.hpp"

namespace lbrsim::validators {

/// A stack that has outlived its resolver.
struct NamedStack {
  struct Frame {
    std::string name;
    replay::Origin origin = replay::Origin::callchain;
    bool exact_site = true;
  };

  /// The user-space leaf, then the calls.
  std::vector<Frame> frames;
  /// Beyond a gap, innermost first.
  std::vector<Frame> outer_calls;
  /// Absent without a truth.
  std::optional<Grade> grade;
};

/// All that is known about one sample.
struct SampleAccount {
  struct Answer {
    std::string resolver;
    NamedStack stack;
    std::vector<replay::Explanation::Reason> reasons;
  };

  /// From 1, in time order.
  std::uint64_t number = 0;
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  std::string thread_name;
  bool is_in_kernel = false;
  std::optional<std::uint64_t> hw_index;
  std::optional<unsigned> ring_depth;
  std::optional<std::uint64_t> stack_pointer;
  /// The function that each entry of the ring called, newest first.
  std::vector<std::string> targets;
  NamedStack ring;
  std::optional<NamedStack> truth;
  std::vector<Answer> answers;
};

struct AccountRequest {
  std::uint64_t number = 1;
  /// Takes the first sample from `number` on to which a wrong frame was added; if there is none,
  /// the first that the ring has made wrong.
  bool seeks_wrong = false;
  std::vector<std::string> stitchers;
  /// Another tool's stacks, which are then the only ones that `seeks_wrong` looks at.
  std::string stacks_path;
  replay::ResolverOptions options;
};

/// Nothing if a wrong sample is sought, and there is none. Throws an InputError if the case has no
/// such sample.
std::optional<SampleAccount> account_for_sample(const Case& scored, const AccountRequest& request,
                                                const Progress& progress = {});

/// The stacks side by side, then each answer's reasons. Unless `shows_all`, long stretches in which
/// nothing changes are left out.
std::string format_account(const SampleAccount& account, const sim::CaseInfo& info, bool shows_all);

}  // namespace lbrsim::validators
