#include "validators/outside/outside_stacks.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "validators/outside/folded_score.hpp"
#include "validators/outside/join.hpp"
#include "validators/outside/translator.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::validators {
namespace {

/// What must be known of the whole file before any answer can be judged.
struct Survey {
  JoinedAnswers joined;
  SpellingHabits habits;
};

Survey survey(const Case& scored, const PrintedAnswers& answers, const Progress& progress) {
  replay::Replay replay(scored.capture, {.keeps_sampled_call = true}, progress);
  TrueStacks truths(scored.truth, replay.resolver());
  std::vector<SampleMark> marks;
  std::vector<replay::Frame> calls;
  absl::flat_hash_set<std::pair<Address, replay::LocationId>> seen;
  const auto note_calls = [&](const replay::CallStack& stack) {
    for (const replay::Frame& call : stack.calls()) {
      if (seen.emplace(call.address, call.location).second) calls.push_back(call);
    }
  };
  while (const replay::ResolvedSample* resolved = replay.next()) {
    const perfdata::Sample& sample = *resolved->sample;
    marks.push_back({sample.tid, sample.time, sample.ip, resolved->is_anchor});
    note_calls(resolved->stack);
    if (const replay::CallStack* truth = truths.of(*resolved)) note_calls(*truth);
  }
  return {join_answers(marks, answers),
          FrameMatcher(answers, replay.resolver()).learn_habits(calls)};
}

std::vector<std::string> warnings_of_join(const Score& score) {
  std::vector<std::string> warnings;
  const auto warn_of = [&](std::uint64_t count, std::string_view noun, std::string_view before,
                           std::string_view after) {
    if (count > 0) warnings.push_back(fmt::format("{}{}{}", before, counted(count, noun), after));
  };
  warn_of(score.missing, "sample", "no stack for ", "; a missing one counts as empty");
  warn_of(score.repeated, "sample", "several stacks for ", "; the first is scored");
  warn_of(score.invented, "stack", "the case has no sample for ", "");
  return warnings;
}

Score score_printed_answers(const Case& scored, const PrintedAnswers& answers, const Survey& known,
                            const Progress& progress, const AnswerObserver& observe,
                            Detail detail) {
  replay::Replay replay(scored.capture, {.keeps_sampled_call = true}, progress);
  TrueStacks truths(scored.truth, replay.resolver());
  Translator translator(answers, replay.resolver(), known.habits, scored.info.source == "model");
  Scorer scorer(replay.locations(), detail);
  std::size_t number = 0;
  std::uint64_t repeated = 0;
  while (const replay::ResolvedSample* sample = replay.next()) {
    const auto [given, count] = known.joined.by_sample.at(number++);
    AnsweredSample answered{.resolver = &replay.resolver(),
                            .sample = sample,
                            .answer = &translator.answer(),
                            .truth = sample->is_anchor ? nullptr : truths.of(*sample),
                            .answer_count = count};
    if (answered.truth != nullptr) {
      answered.grade = translator.translate(given != nullptr ? *given : PrintedAnswers::Answer{},
                                            *sample, *answered.truth);
      answered.naming_fault = translator.naming_fault();
      if (count > 1) ++repeated;
    }
    if (!sample->is_anchor) scorer.add(answered);
    if (observe) observe(answered);
  }
  Score score = scorer.finish("");
  score.repeated = repeated;
  score.invented = known.joined.invented;
  score.uncertain = known.joined.uncertain;
  score.warnings = warnings_of_join(score);
  return score;
}

}  // namespace

Score score_outside_stacks(const Case& scored, InputFile stacks, const Progress& progress,
                           const AnswerObserver& observe, Detail detail) {
  const std::string name = stacks.name();
  LineReader lines(std::move(stacks));
  Score score;
  if (is_at_folded_stack(lines)) {
    if (observe) {
      lines.fail(
          "folded stacks do not say which sample is which; print 'perf script' text or JSON Lines");
    }
    score = score_folded_stacks(scored, lines, progress);
  } else {
    const PrintedAnswers answers(lines);
    // Scored as all empty, the output of a tool that crashed would seem to have nothing wrong.
    if (answers.all().empty()) throw InputError::in_file(name, "holds no stacks");
    const Survey known = survey(scored, answers, progress);
    if (known.joined.invented == answers.all().size()) {
      throw InputError::in_file(
          name, "none of its stacks has the thread and time of a sample in " + scored.folder);
    }
    score = score_printed_answers(scored, answers, known, progress, observe, detail);
  }
  score.stitcher = name.substr(name.rfind('/') + 1);
  score.is_of_other_tool = true;
  for (std::string& warning : score.warnings) warning.insert(0, name + ": ");
  return score;
}

}  // namespace lbrsim::validators
