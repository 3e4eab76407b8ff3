#pragma once

#include <functional>
#include <string>

#include "base/progress.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/resolver_options.hpp"
#include "sim/case/case_info.hpp"
#include "sim/case/truth.hpp"
#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// A case folder, opened.
struct Case {
  explicit Case(const std::string& path);

  std::string folder;
  sim::CaseInfo info;
  perfdata::Source capture;
  sim::Truth truth;
  perfdata::Metadata metadata;
};

struct AnsweredSample;
/// Is shown every sample in time order, anchors included.
using AnswerObserver = std::function<void(const AnsweredSample&)>;

/// A stitcher is always judged on all that it can claim, gaps and guessed sites included.
replay::ResolverOptions with_gaps(replay::ResolverOptions options);

/// Replays the case's perf.data, and scores what comes out. The resolver never sees the truth.
Score score_stitcher(const Case& scored, const replay::ResolverOptions& options,
                     const Progress& progress = {}, Detail detail = Detail::figures,
                     const AnswerObserver& observe = {});

/// What resolving every sample costs, symbols included and scoring left out.
Cost cost_of_stitcher(const Case& scored, const replay::ResolverOptions& options);

/// The truth scored against itself, for its depths.
Score score_truth(const Case& scored);

}  // namespace lbrsim::validators
