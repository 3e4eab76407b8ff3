#include "validators/trace/trace_score.hpp"

#include <deque>
#include <map>

#include "replay/trace/decode/capture_decoder.hpp"
#include "replay/trace/stack/thread_stack.hpp"
#include "validators/score/cost.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

/// One thread's samples that are still to come.
struct Moments {
  std::deque<const sim::TrueSample*> waiting;
  std::uint64_t branch_count = 0;
};

Score score_thread_stack(const Case& scored, bool imitate_perf, const Progress& progress) {
  std::map<std::uint32_t, Moments> threads;
  for (const sim::TrueSample& sample : scored.truth.samples())
    threads[sample.tid].waiting.push_back(&sample);
  replay::CaptureDecoder decoder(perfdata::Reader(scored.capture), {.imitate_perf = imitate_perf});
  replay::ThreadStacks stacks(imitate_perf);
  Scorer scorer(decoder.locations());
  std::vector<replay::OpenCall> calls;
  std::vector<Address> sites;
  replay::CallStack answer;
  replay::CallStack truth;
  const auto score_moment = [&](const replay::TracedThread& thread, const sim::TrueSample& moment) {
    const auto frame_at = [&](Address address) {
      return replay::Frame{address, thread.code->locate(address)};
    };
    answer.frames = truth.frames = {frame_at(moment.ip)};
    stacks.of(thread).copy_calls(thread.code->point_at(moment.ip), replay::all_calls, calls);
    for (const replay::OpenCall& call : calls) answer.frames.push_back(frame_at(call.site.address));
    scored.truth.copy_sites(moment.stack, sites);
    for (const Address site : sites) truth.frames.push_back(frame_at(site));
    scorer.add(answer, decoder.locations().reaches_root(answer), &truth, 1);
  };
  decoder.run(
      [&](const replay::TraceEvent& event) {
        stacks.follow(event);
        if (event.kind != replay::TraceEvent::Kind::branch) return;
        auto& [waiting, branch_count] = threads[event.thread->tid];
        for (++branch_count; !waiting.empty() && waiting.front()->time <= branch_count;
             waiting.pop_front()) {
          score_moment(*event.thread, *waiting.front());
        }
      },
      progress);
  for (const auto& [tid, moments] : threads) {
    for (std::size_t left = moments.waiting.size(); left > 0; --left)
      scorer.add({}, false, nullptr, 1);
  }
  Score score = scorer.finish(imitate_perf ? "perf-6.1" : "thread-stack");
  score.warnings = decoder.reader().warnings();
  return score;
}

Cost cost_of_thread_stack(const Case& scored, bool imitate_perf) {
  return measure_cost([&] {
    replay::ThreadStacks stacks(imitate_perf);
    replay::CaptureDecoder(perfdata::Reader(scored.capture), {.imitate_perf = imitate_perf})
        .run([&](const replay::TraceEvent& event) { stacks.follow(event); });
  });
}

}  // namespace

Results score_thread_stacks(const Case& scored, const Progress& progress) {
  Results results{.info = scored.info};
  for (const bool imitate_perf : {true, false}) {
    Score score = score_thread_stack(scored, imitate_perf, progress);
    score.cost = cost_of_thread_stack(scored, imitate_perf);
    results.add(std::move(score));
  }
  return results;
}

}  // namespace lbrsim::validators
