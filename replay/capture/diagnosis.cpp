#include "replay/capture/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/percent.hpp"
#include "base/text/text.hpp"
#include "perfdata/format/trace.hpp"
#include "replay/trace/trace_diagnosis.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t max_listed_binaries = 8;

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{:.1f}% ({})", percent(part, whole), with_separators(part));
}

class Doctor {
 public:
  explicit Doctor(Replay& replay) : replay_(replay), metadata_(replay.reader().metadata()) {}

  Diagnosis examine() {
    while (const ResolvedSample* sample = replay_.next()) count(*sample);
    describe_recording();
    if (replay_.reader().statistics().trace_bytes > 0)
      diagnose_trace(replay_.reader(), replay_.resolver().options(), diagnosis_);
    if (perfdata::has_only_trace(metadata_)) return std::move(diagnosis_);
    if (rings_ > 0) describe_rings();
    if (call_stacks_ > 0) describe_call_stacks();
    describe_losses();
    describe_binaries();
    return std::move(diagnosis_);
  }

 private:
  void find(std::string topic, std::string finding) {
    diagnosis_.findings.emplace_back(std::move(topic), std::move(finding));
  }
  void advise(std::string advice) { diagnosis_.advice.push_back(std::move(advice)); }

  void count(const ResolvedSample& resolved) {
    const perfdata::Sample& sample = *resolved.sample;
    Locations& locations = replay_.locations();
    ++samples_;
    for (const Frame& frame : resolved.stack.frames) locations.describe(frame.location);
    if (has_only_stack_copies(*resolved.event) && !resolved.is_anchor) {
      ++copies_;
      if (locations.reaches_root(resolved.stack)) ++whole_copies_;
    }
    if (!resolved.event->samples(PERF_SAMPLE_BRANCH_STACK)) return;
    ++rings_;
    const auto entries = static_cast<std::size_t>(std::ranges::count_if(
        sample.branches, [](const perfdata::Branch& branch) { return branch.from != 0; }));
    if (rings_by_length_.size() <= entries) rings_by_length_.resize(entries + 1);
    ++rings_by_length_[entries];
    for (const perfdata::Branch& branch : sample.branches) {
      has_cycles_ = has_cycles_ || branch.cycles() != 0;
      has_flags_ = has_flags_ || branch.predicted() || branch.mispredicted();
    }
    if (!resolved.event->has_lbr_call_stack()) return;
    ++call_stacks_;
    has_index_ = has_index_ || resolved.event->branch_option(PERF_SAMPLE_BRANCH_HW_INDEX);
    index_moves_ =
        index_moves_ || (sample.hw_index != 0 && sample.hw_index != perfdata::no_hw_index);
    has_stack_pointer_ = has_stack_pointer_ || sample.user_register(perfdata::UserRegister::sp);
    binary::Module* outermost = locations[resolved.stack.frames.back().location].module;
    const bool has_lost_frames = bottom_has_moved(resolved);
    if (locations.reaches_root(resolved.stack)) {
      ++whole_;
    } else if (has_lost_frames || (outermost != nullptr && outermost->code() != nullptr)) {
      ++cut_;
    }
  }

  /// The slot below the oldest entry moves only when frames fall off the bottom of the ring. That
  /// shows a cut even without the binaries.
  bool bottom_has_moved(const ResolvedSample& resolved) {
    const perfdata::Sample& sample = *resolved.sample;
    const auto depth = metadata_.lbr_depth(*resolved.event);
    if (!depth || !index_moves_ || sample.hw_index == perfdata::no_hw_index) return false;
    const std::uint64_t bottom = (sample.hw_index + *depth - sample.branches.size()) % *depth;
    return first_bottoms_.try_emplace(resolved.thread->serial, bottom).first->second != bottom;
  }

  void describe_recording() {
    std::string events;
    for (const perfdata::Event& event : metadata_.events)
      events += (events.empty() ? "" : ", ") + event.name;
    find("samples", fmt::format("{} of {}", with_separators(samples_), events));
    if (!metadata_.arch.empty()) find("machine", metadata_.arch + " " + metadata_.cpuid);

    if (perfdata::has_only_trace(metadata_)) return;
    if (metadata_.has_lbr_call_stacks()) {
      find("mode", "LBR call stacks");
    } else {
      find("mode",
           fmt::format("{}, {}", metadata_.has_plain_branches() ? "plain branches" : "no branches",
                       metadata_.has_callchains() ? "callchains" : "no callchains"));
      if (copies_ > 0)
        find("stack copies", share_text(whole_copies_, copies_) + " reach their root");
      advise("for LBR call stacks, record with --call-graph lbr (Intel, from Haswell on)");
    }
  }

  void describe_rings() {
    std::optional<unsigned> depth = replay_.resolver().options().lbr_depth;
    for (const perfdata::Event& event : metadata_.events) {
      if (!depth) depth = metadata_.lbr_depth(event);
    }
    const std::size_t longest = rings_by_length_.size() - 1;
    find("depth", depth ? fmt::format("{} entries", *depth)
                        : fmt::format("not recorded; the longest ring has {} entries", longest));
    if (!depth && call_stacks_ > 0) advise("to stitch, pass --lbr-depth 32 (16 before Skylake)");
    if (depth)
      find("full rings", share_text(*depth <= longest ? rings_by_length_[*depth] : 0, rings_));
    find("empty rings", share_text(rings_by_length_[0], rings_));
    find("cycles", has_cycles_ ? "recorded" : "absent");
    find("predictions", has_flags_ ? "recorded" : "absent");
  }

  void describe_call_stacks() {
    find("whole stacks", share_text(whole_, call_stacks_));
    find("cut stacks", share_text(cut_, call_stacks_));
    if (const std::uint64_t unknown = call_stacks_ - whole_ - cut_) {
      find("whole or cut",
           share_text(unknown, call_stacks_) + ", which end in code that is not at hand");
    }
    if (index_moves_) {
      find("hw_idx", "usable");
    } else {
      find("hw_idx",
           has_index_ ? "not usable: it never changes, as on Architectural LBR" : "not recorded");
      if (!has_index_) advise("record with Linux and perf 5.7 or later, which add hw_idx");
    }
    find("stack pointer", has_stack_pointer_ ? "recorded" : "absent");
    if (metadata_.is_system_wide()) {
      advise(
          "record a command or -p PID instead of -a: older kernels empty the LBR at each context "
          "switch");
    }
    if (whole_ < call_stacks_) {
      advise(
          "--stitch safe recovers outer frames, and --stitch best more of them at more risk; both "
          "want the binaries");
      advise("a shorter period (-F, -c) gives them more to go on");
    }
  }

  void describe_losses() {
    const std::uint64_t lost = replay_.resolver().lost_samples();
    find("lost samples", share_text(lost, lost + samples_));
    if (const std::uint64_t count = replay_.reader().statistics().unfinished_callchains)
      find("user stacks", share_text(count, samples_) + " were deferred, and never came");
    if (lost > 0)
      advise("to lose fewer samples, record with larger buffers (-m 1024) or a longer period");
  }

  void describe_binaries() {
    std::vector<std::string> problems;
    const auto modules = replay_.resolver().modules().needed();
    for (binary::Module* module : modules) {
      if (!module->problem().empty())
        problems.push_back(module->identity().path + ": " + module->problem());
    }
    find("binaries", fmt::format("{} of {} missing", problems.size(), modules.size()));
    for (const std::string& problem :
         std::span(problems).first(std::min(problems.size(), max_listed_binaries)))
      find("", problem);
    if (problems.size() > max_listed_binaries)
      find("", fmt::format("and {} more", problems.size() - max_listed_binaries));
    for (const std::string& warning : replay_.resolver().modules().warnings()) find("", warning);
    if (!problems.empty()) {
      advise(
          "run 'perf archive' on the recorded machine and unpack the result into ~/.debug, or pass "
          "--symfs or --debuginfod");
    }
  }

  Replay& replay_;
  const perfdata::Metadata& metadata_;
  Diagnosis diagnosis_;
  std::uint64_t samples_ = 0;
  std::uint64_t rings_ = 0;
  std::uint64_t call_stacks_ = 0;
  std::uint64_t whole_ = 0;
  std::uint64_t cut_ = 0;
  std::uint64_t copies_ = 0;
  std::uint64_t whole_copies_ = 0;
  std::vector<std::uint64_t> rings_by_length_;
  absl::flat_hash_map<ThreadSerial, std::uint64_t> first_bottoms_;
  bool has_cycles_ = false;
  bool has_flags_ = false;
  bool has_index_ = false;
  bool index_moves_ = false;
  bool has_stack_pointer_ = false;
};

}  // namespace

std::string Diagnosis::text() const {
  std::string result;
  for (const auto& [topic, finding] : findings)
    result += fmt::format("{:<15}{}\n", topic, printable(finding));
  if (!advice.empty()) result += "\nAdvice:\n";
  for (const std::string& line : advice) result += "- " + printable(line) + "\n";
  return result;
}

Diagnosis diagnose_capture(Replay& replay) { return Doctor(replay).examine(); }

}  // namespace lbrsim::replay
