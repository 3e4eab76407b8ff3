#include "validators/trace/decoded_case.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/trace/decode/capture_decoder.hpp"
#include "replay/trace/instruction_sampler.hpp"
#include "replay/trace/stack/thread_stack.hpp"
#include "sim/case/sampled_case.hpp"

namespace lbrsim::validators {
namespace {

using replay::TraceEvent;

/// Plays the LBR and `perf record` for a program that has already run.
class DecodedRecorder {
 public:
  DecodedRecorder(replay::CaptureDecoder& decoder, const sim::TraceSettings& settings,
                  const std::string& folder)
      : decoder_(decoder),
        settings_(settings),
        case_(*settings.cpu, settings.sampling, folder),
        timing_(settings.seed, "sampling"),
        sampler_([this] { return settings_.sampling.draw_period(timing_); }) {
    case_.writer().narrow_audience_to(decoder.reader().metadata().audience);
  }

  void follow(const TraceEvent& event) {
    const replay::TracedThread& thread = *event.thread;
    Path& path = paths_.try_emplace(thread.tid, case_.sampling()).first->second;
    if (!case_.sampling().counts_branches) {
      sampler_.run_up_to(event, [&](const replay::TracePoint& ip, std::uint64_t period) {
        add_sample(thread, path, ip, period);
      });
    }
    stacks_.follow(event);
    const replay::TracedBranch& branch = event.branch;
    if (event.kind == TraceEvent::Kind::branch && !branch.begins() && !branch.ends()) {
      take(thread, path, branch);
    } else if (event.kind == TraceEvent::Kind::branch) {
      path.arrival = {};
    } else if (event.kind == TraceEvent::Kind::gap) {
      ++gap_count_;
      path.lbr.reset(path.lbr.top(), 0);
      path.recent.clear();
      path.arrival = {};
    } else if (event.kind == TraceEvent::Kind::exit) {
      paths_.erase(thread.tid);
    }
  }

  /// Copies what says who ran which code.
  void copy(perfdata::Record record) {
    if (std::holds_alternative<perfdata::Sample>(record) ||
        std::holds_alternative<perfdata::Lost>(record) ||
        std::holds_alternative<perfdata::OtherRecord>(record)) {
      return;
    }
    hand_in_tally(stamp_of(record).pid);
    std::visit([&](perfdata::Stamp& stamp) { stamp = case_.stamp(stamp.pid, stamp.tid); }, record);
    if (const auto* comm = std::get_if<perfdata::Comm>(&record);
        comm != nullptr && name_.empty() && comm->from_exec)
      name_ = comm->name;
    std::string kept_path;
    if (auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
      if (mmap->in_kernel || !mmap->executable) return;
      const binary::ElfFile* code = decoder_.modules().mapping_for(*mmap).module->code();
      if (code != nullptr)
        mmap->path = kept_path = case_.keep_binary(*code, std::string(mmap->path));
    }
    case_.add_record(record);
  }

  std::vector<std::string> commit() {
    if (case_.sample_count() == 0) {
      const bool counts_branches = case_.sampling().counts_branches;
      throw InputError::in_file(
          decoder_.reader().name(),
          fmt::format(
              "fewer than {} {} could be decoded; lower {}, or see 'lbrsim script --itrace=e'",
              with_separators(settings_.sampling.period),
              counts_branches ? "branches" : "instructions",
              counts_branches ? "--branch-period" : "--period"));
    }
    for (const auto& [pid, tally] : tallies_) hand_in_tally(pid);
    case_.commit(
        {.name = name_.empty() ? "trace" : name_, .source = "decoded", .seed = settings_.seed});
    std::vector<std::string> warnings = decoder_.reader().warnings();
    if (gap_count_ > 0) {
      warnings.push_back(fmt::format("gaps in the trace, each of which empties the ring: {}",
                                     with_separators(gap_count_)));
    }
    return warnings;
  }

 private:
  /// What is kept of one thread's branches.
  struct Path {
    explicit Path(const sim::Sampling& sampling)
        : lbr(sampling.ring_depth, sampling.mode), recent(sampling.ring_depth) {}

    sim::Lbr lbr;
    sim::RecentBranches recent;
    sim::Arrival arrival;
    // Under a period of branches.
    std::uint64_t period = 0;
    std::uint64_t counted = 0;
  };

  void take(const replay::TracedThread& thread, Path& path, const replay::TracedBranch& traced) {
    const sim::Sampling& sampling = case_.sampling();
    const sim::TakenBranch branch{traced.from.address, traced.to.address, traced.type};
    if (sampling.filter.keeps(branch)) path.lbr.record(branch);
    if (sampling.mode != sim::LbrMode::branches) return;
    tallies_[thread.pid].add(path.arrival, branch);
    if (sampling.filter.keeps_user_path()) path.recent.add(branch);
    if (!sampling.counts_branches) return;
    if (path.counted++ == 0) path.period = sampling.draw_period(timing_);
    if (path.counted == path.period)
      add_sample(thread, path, traced.to, std::exchange(path.counted, 0));
  }

  void hand_in_tally(std::uint32_t pid) {
    if (case_.sampling().mode == sim::LbrMode::branches)
      case_.add_tally(pid, tallies_[pid].take(), true);
  }

  void add_sample(const replay::TracedThread& thread, const Path& path,
                  const replay::TracePoint& ip, std::uint64_t period) {
    const std::optional<StackId> truth = truth_at(thread, ip);
    sim::Interruption where{{ip.address, {}, &path.lbr, {}, path.recent.newest()}};
    if (truth && case_.sampling().true_callchain) {
      for (const replay::OpenCall& call : calls_)
        where.frame_chain.push_back(call.site.address + call.length);
    }
    case_.add_sample(thread.pid, thread.tid, sim::SampleFacts::at_once(std::move(where)), period,
                     truth);
  }

  /// Absent unless the thread stack is certain and whole.
  std::optional<StackId> truth_at(const replay::TracedThread& thread,
                                  const replay::TracePoint& ip) {
    stacks_.of(thread).copy_calls(ip, replay::all_calls, calls_);
    if (!(calls_.empty() ? ip : calls_.back().site).place->is_root) return std::nullopt;
    StackId stack = empty_stack;
    for (const replay::OpenCall& call : std::views::reverse(calls_))
      stack = case_.writer().truth().push(stack, call.site.address);
    return stack;
  }

  replay::CaptureDecoder& decoder_;
  const sim::TraceSettings& settings_;
  sim::SampledCase case_;
  sim::Random timing_;
  replay::InstructionSampler sampler_;
  replay::ThreadStacks stacks_{false};
  std::map<std::uint32_t, Path> paths_;                // by thread id
  std::map<std::uint32_t, sim::BranchTally> tallies_;  // by process id
  std::vector<replay::OpenCall> calls_;
  std::string name_;
  std::uint64_t gap_count_ = 0;
};

}  // namespace

std::vector<std::string> make_decoded_case(const std::string& capture,
                                           const binary::SearchPaths& search,
                                           const sim::TraceSettings& settings,
                                           const std::string& folder, const Progress& progress) {
  if (settings.sampling.stack_pointer)
    throw InputError("a branch trace has no stack pointer for --user-regs");
  replay::CaptureDecoder decoder(perfdata::Reader(perfdata::Source(capture)), {.search = search});
  DecodedRecorder recorder(decoder, settings, folder);
  decoder.run([&](const TraceEvent& event) { recorder.follow(event); }, progress,
              [&](const perfdata::Record& record) { recorder.copy(record); });
  return recorder.commit();
}

}  // namespace lbrsim::validators
