#include "validators/trace/decoded_case.hpp"

#include <fmt/core.h>

#include <map>
#include <ranges>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/text.hpp"
#include "replay/trace/decode/capture_decoder.hpp"
#include "replay/trace/instruction_sampler.hpp"
#include "replay/trace/stack/thread_stack.hpp"
#include "sim/case/case_writer.hpp"
#include "sim/cpu/lbr_driver.hpp"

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
        driver_(*settings.cpu, settings.sampling),
        case_(folder, driver_.metadata(settings.cpu->hybrid ? 2 : 1)),
        timing_(settings.seed, "sampling"),
        sampler_([this] { return settings_.sampling.draw_period(timing_); }) {}

  void follow(const TraceEvent& event) {
    const replay::TracedThread& thread = *event.thread;
    sim::Lbr& lbr =
        rings_.try_emplace(thread.tid, settings_.cpu->depth, settings_.sampling.mode).first->second;
    sampler_.run_up_to(event, [&](const replay::TracePoint& ip, std::uint64_t period) {
      take_sample(thread, lbr, ip, period);
    });
    stacks_.follow(event);
    const replay::TracedBranch& branch = event.branch;
    if (event.kind == TraceEvent::Kind::branch && !branch.begins() && !branch.ends()) {
      lbr.record({branch.from.address, branch.to.address, branch.type});
    } else if (event.kind == TraceEvent::Kind::gap) {
      ++gap_count_;
      lbr.reset(lbr.top(), 0);
    } else if (event.kind == TraceEvent::Kind::exit) {
      rings_.erase(thread.tid);
    }
  }

  /// Copies what says who ran which code.
  void copy(perfdata::Record record) {
    if (std::holds_alternative<perfdata::Sample>(record) ||
        std::holds_alternative<perfdata::OtherRecord>(record))
      return;
    std::visit([&](perfdata::Stamp& stamp) { stamp = {stamp.pid, stamp.tid, ++clock_, 0}; },
               record);
    if (const auto* comm = std::get_if<perfdata::Comm>(&record);
        comm != nullptr && name_.empty() && comm->from_exec)
      name_ = comm->name;
    std::string kept_path;
    if (auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
      if (mmap->in_kernel || !mmap->executable) return;
      const binary::ElfFile* code = decoder_.modules().mapping_for(*mmap).module->code();
      if (code != nullptr) mmap->path = kept_path = keep(*code, mmap->path);
    }
    case_.capture().write(record);
  }

  std::vector<std::string> commit() {
    if (sample_count_ == 0) {
      throw InputError::in_file(decoder_.reader().name(),
                                fmt::format("fewer than {} instructions could be decoded; lower "
                                            "--period, or see 'lbrsim script --itrace=e'",
                                            with_separators(settings_.sampling.period)));
    }
    case_.commit({.name = name_.empty() ? "trace" : name_,
                  .source = "decoded",
                  .cpu = std::string(settings_.cpu->name),
                  .seed = settings_.seed,
                  .period = settings_.sampling.period,
                  .register_reads = driver_.register_reads()});
    std::vector<std::string> warnings = decoder_.reader().warnings();
    if (gap_count_ > 0) {
      warnings.push_back(fmt::format("gaps in the trace, each of which empties the ring: {}",
                                     with_separators(gap_count_)));
    }
    return warnings;
  }

 private:
  /// Returns the path that the new capture knows it by.
  std::string keep(const binary::ElfFile& code, std::string_view mapped_path) {
    const Bytes content = std::as_bytes(code.content());
    const auto [entry, is_new] = kept_paths_.try_emplace(&code);
    if (!is_new) return entry->second;
    const std::string id = code.build_id().empty()
                               ? fmt::format("{:016x}", sim::stable_hash(text_of(content)))
                               : code.build_id();
    entry->second = sim::CaseWriter::binary_path(
        id, std::string(mapped_path.substr(mapped_path.rfind('/') + 1)));
    code.build_id().empty() ? case_.add_file(entry->second, content)
                            : case_.add_binary({entry->second, id}, content);
    return entry->second;
  }

  void take_sample(const replay::TracedThread& thread, const sim::Lbr& lbr,
                   const replay::TracePoint& ip, std::uint64_t period) {
    constexpr std::uint64_t samples_per_round = 512;
    clock_ += period + sim::interrupt_cycles;
    driver_.read_entries(lbr, entries_);
    perfdata::Sample sample =
        driver_.make_sample({thread.pid, thread.tid, clock_, 0}, {ip.address}, entries_, lbr);
    sample.period = period;
    case_.capture().write(sample);
    if (++sample_count_ % samples_per_round == 0) case_.capture().end_round();

    stacks_.of(thread).copy_calls(ip, replay::all_calls, calls_);
    if (!(calls_.empty() ? ip : calls_.back().site).place->is_root) return;
    StackId stack = empty_stack;
    for (const replay::OpenCall& call : std::views::reverse(calls_))
      stack = case_.truth().push(stack, call.site.address);
    case_.truth().write(sim::TrueSample{clock_, ip.address, thread.pid, thread.tid, stack});
  }

  replay::CaptureDecoder& decoder_;
  const sim::TraceSettings& settings_;
  sim::LbrDriver driver_;
  sim::CaseWriter case_;
  sim::Random timing_;
  replay::InstructionSampler sampler_;
  replay::ThreadStacks stacks_{false};
  std::map<std::uint32_t, sim::Lbr> rings_;  // by thread id
  std::map<const binary::ElfFile*, std::string> kept_paths_;
  std::vector<perfdata::Branch> entries_;
  std::vector<replay::OpenCall> calls_;
  std::string name_;
  std::uint64_t clock_ = sim::boot_time;
  std::uint64_t sample_count_ = 0;
  std::uint64_t gap_count_ = 0;
};

}  // namespace

std::vector<std::string> make_decoded_case(const std::string& capture,
                                           const binary::SearchPaths& search,
                                           const sim::TraceSettings& settings,
                                           const std::string& folder, const Progress& progress) {
  if (settings.sampling.stack_pointer)
    throw InputError("a branch trace has no stack pointer for --user-regs");
  replay::CaptureDecoder decoder(perfdata::Source(capture), {.search = search});
  DecodedRecorder recorder(decoder, settings, folder);
  decoder.run([&](const TraceEvent& event) { recorder.follow(event); }, progress,
              [&](const perfdata::Record& record) { recorder.copy(record); });
  return recorder.commit();
}

}  // namespace lbrsim::validators
