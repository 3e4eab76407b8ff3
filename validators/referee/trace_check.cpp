#include "validators/referee/trace_check.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <deque>
#include <map>

#include "base/files/line_reader.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/text.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/script/trace_writer.hpp"
#include "replay/trace/trace_input.hpp"
#include "validators/referee/perf_release.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::string_view compared_fields = "tid,event,callindent,ip,addr";

/// Turns printed lines into what they say, without the padding that other threads' lines affect.
class TraceLines {
 public:
  /// Empty for a line that says nothing.
  std::string essence_of(std::string_view line) {
    const auto words = split_list(line, ' ');
    if (line.starts_with('\t')) return "a frame at " + std::string(trimmed(line));
    if (words.size() < 2) return "";
    thread_ = words[0];
    if (!words[1].starts_with("branches") || words.size() < 5) return std::string(words[1]);
    std::string ends = fmt::format("{}", fmt::join(std::span(words).last(3), " "));
    if (words.size() == 5) return ends;
    const auto indent =
        static_cast<std::size_t>(words[2].data() - words[1].data()) - words[1].size();
    return fmt::format("{} at depth {}", ends, indent / 4);
  }

  /// Of the last line.
  const std::string& thread() const { return thread_; }

 private:
  std::string thread_;
};

/// Our lines, by thread. Few differ, so each is kept once.
class ExpectedLines {
 public:
  void add(const std::string& thread, std::string line) {
    const auto [entry, is_new] =
        numbers_.try_emplace(line, static_cast<std::uint32_t>(lines_.size()));
    if (is_new) lines_.push_back(std::move(line));
    by_thread_[thread].push_back(entry->second);
  }

  std::string take(const std::string& thread) {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end()) return "nothing more";
    const std::uint32_t number = found->second.front();
    found->second.pop_front();
    if (found->second.empty()) by_thread_.erase(found);
    return lines_[number];
  }

  std::string any_unfinished_thread() const {
    return by_thread_.empty() ? "" : by_thread_.begin()->first;
  }

 private:
  std::vector<std::string> lines_;
  absl::flat_hash_map<std::string, std::uint32_t> numbers_;
  std::map<std::string, std::deque<std::uint32_t>> by_thread_;
};

ExpectedLines our_trace_lines(const std::string& capture, const replay::ResolverOptions& options,
                              std::string_view letters, const Progress& progress) {
  replay::TraceWriter writer(
      {.itrace = replay::ItraceOptions::parse(letters),
       .fields = replay::FieldSet::parse(compared_fields),
       .imitate_perf = true,
       .has_frame_addresses = PerfRelease::installed().may_print_addresses()});
  ExpectedLines expected;
  TraceLines lines;
  replay::TraceInput(capture, options)
      .run(
          [&](const replay::TraceEvent& event) {
            for (std::string_view text = writer.format(event); !text.empty();
                 text.remove_prefix(text.find('\n') + 1)) {
              std::string essence = lines.essence_of(text.substr(0, text.find('\n')));
              if (!essence.empty()) expected.add(lines.thread(), std::move(essence));
            }
          },
          progress);
  return expected;
}

}  // namespace

PerfCheck check_trace_against_perf(const std::string& capture, replay::ResolverOptions options,
                                   const Progress& progress) {
  options.imitate_perf = true;
  const bool is_bts = perfdata::Reader(perfdata::Source(capture))
                          .metadata()
                          .events[0]
                          .name.starts_with("intel_bts");
  // A prime period, so that it does not beat with a loop.
  const std::string letters = is_bts ? "b" : "bi97ig1024";
  Subprocess perf({"perf", "script", "--force", "--input=" + capture,
                   "--symfs=" + options.search.symfs, "--itrace=" + letters, "--max-stack=1024",
                   fmt::format("--fields={}", compared_fields)});
  ExpectedLines expected = our_trace_lines(capture, options, letters, progress);
  PerfCheck check;
  const auto differ = [&](const std::string& thread, std::string_view ours,
                          std::string_view perfs) {
    check.difference = printable(fmt::format("sample {}: in thread {} we have {}, and perf has {}",
                                             check.samples + 1, thread, ours, perfs));
  };
  TraceLines lines;
  for (LineReader output(perf.output()); const auto line = output.peek(); output.advance()) {
    const std::string perfs = lines.essence_of(*line);
    if (perfs.empty()) continue;
    if (const std::string ours = expected.take(lines.thread()); ours != perfs) {
      differ(lines.thread(), ours, perfs);
      return check;
    }
    if (!line->starts_with('\t')) ++check.samples;
  }
  const int status = perf.wait();
  if (const std::string thread = expected.any_unfinished_thread(); !thread.empty()) {
    differ(thread, expected.take(thread), fmt::format("ended, with exit code {}", status));
  }
  check.perf_warnings = perf.errors();
  return check;
}

}  // namespace lbrsim::validators
