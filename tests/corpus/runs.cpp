#include "tests/corpus/runs.hpp"

#include <atomic>
#include <future>
#include <thread>

#include "replay/capture/replay.hpp"
#include "replay/stitch/held_out.hpp"
#include "tests/corpus/failures.hpp"
#include "validators/holdout/hold_out.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::corpus {
namespace {

class Thinner {
 public:
  Thinner(perfdata::Reader& reader, std::size_t kept, std::size_t all)
      : reader_(&reader), kept_(kept == 0 ? all : std::min(kept, all)), all_(all) {}

  const perfdata::Record* operator()() {
    while (const perfdata::Record* record = reader_->next()) {
      const auto* sample = std::get_if<perfdata::Sample>(record);
      const perfdata::Metadata& metadata = reader_->metadata();
      if (sample == nullptr || replay::is_anchor(metadata.events[sample->event], metadata))
        return record;
      credit_ += kept_;
      if (credit_ < all_) continue;
      credit_ -= all_;
      return record;
    }
    return nullptr;
  }

 private:
  perfdata::Reader* reader_;
  std::size_t kept_;
  std::size_t all_;
  std::size_t credit_ = 0;
};

Figures held_out_figures(const validators::Case& scored, const replay::ResolverOptions& options) {
  validators::HoldOut held(scored.capture, {.resolver = options});
  const std::span stitchers(&options.stitcher, 1);
  const validators::Results results =
      options.withholds_anchors ? held.score_outer_calls(replay::usual_kept_calls, stitchers)
                                : held.score_anchors(stitchers);
  const validators::Score& score = results.scores.at(0);
  return {.whole = percent(score.tally.whole, score.samples),
          .wrong = percent(score.tally.wrong, score.samples),
          .recall = percent(score.found_calls, score.hidden_calls)};
}

Figures measure_one(const Run& run, const replay::infer::Parameters* parameters) {
  const validators::Case scored(run.folder);
  replay::ResolverOptions options =
      replay::beside_capture({.stitcher = run.stitcher,
                              .past_only = run.past_only,
                              .withholds_stack_pointer = !run.has_stack_pointer,
                              .settings = {.min_confidence = run.min_confidence,
                                           .allows_gaps = true,
                                           .parameters = parameters},
                              .withholds_frame_chain = !run.has_frame_chain,
                              .withholds_anchors = !run.has_anchors,
                              .shows_only_calls = true},
                             run.folder + "/" + sim::case_file::capture);
  if (!run.has_binaries)
    options.search = {.capture_folder = run.folder + "/nothing", .symfs = run.folder + "/nothing"};
  if (run.holds_out) return held_out_figures(scored, options);
  perfdata::Reader reader(scored.capture);
  replay::Resolver resolver(reader.metadata(), options);
  Thinner next(reader, run.most_samples, scored.truth.samples().size());
  if (options.looks_ahead()) {
    resolver.learn(next);
    reader.rewind();
  }
  replay::Locations& locations = resolver.locations();
  validators::TrueStacks truths(scored.truth, resolver);
  validators::Scorer scorer(locations);
  Failures failures(locations);
  Figures figures;
  while (const perfdata::Record* record = next()) {
    const replay::ResolvedSample* sample = resolver.consume(*record);
    const replay::CallStack* truth =
        sample == nullptr || sample->is_anchor ? nullptr : truths.of(*sample);
    if (truth == nullptr && sample != nullptr && !sample->is_anchor) ++figures.unscored;
    if (truth == nullptr) continue;
    const validators::Grade grade = validators::judge(
        sample->stack, validators::claims_whole_stack(sample->stack, locations), *truth, locations);
    scorer.add({.resolver = &resolver,
                .sample = sample,
                .answer = &sample->stack,
                .truth = truth,
                .grade = grade});
    failures.add(sample->stack, *truth, grade);
  }
  const validators::Score score = scorer.finish(run.stitcher);
  const std::uint64_t samples = score.tally.samples();
  figures.samples = static_cast<double>(samples);
  figures.unscored *= 100 / (figures.unscored + figures.samples);
  figures.whole = percent(score.tally.whole, samples);
  figures.wrong = percent(score.tally.wrong, samples);
  figures.recall = 100 * score.tally.function_recall();
  figures.profile_error = 100 * score.profile_error;
  figures.confident_frames = static_cast<double>(score.confident.frames);
  figures.confident_right = 100 * score.confident.accuracy();
  failures.write_to(figures);
  return figures;
}

}  // namespace

std::vector<Figures> measure(std::span<const Run> runs,
                             const replay::infer::Parameters* parameters) {
  std::vector<Figures> figures(runs.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (std::size_t number = 0; (number = next++) < runs.size();)
        figures[number] = measure_one(runs[number], parameters);
    });
  }
  for (std::future<void>& worker : workers) worker.get();
  return figures;
}

}  // namespace lbrsim::corpus
