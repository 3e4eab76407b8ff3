#include "validators/referee/perf_check.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/process/subprocess.hpp"
#include "base/text/text.hpp"
#include "binary/module.hpp"
#include "replay/capture/replay.hpp"
#include "validators/referee/copy_check.hpp"
#include "validators/referee/perf_release.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

std::vector<std::string> perf_command(const std::string& capture,
                                      const replay::ResolverOptions& options) {
  std::vector<std::string> command{
      "perf",
      "script",
      "--force",
      "--ns",
      "--no-inline",
      "--no-itrace",
      "--fields=tid,time,ip,sym,dso",
      "--input=" + capture,
      fmt::format("--max-stack={}", options.max_stack.value_or(replay::perf_max_stack))};
  if (options.stitcher_traits().is_perfs_rule) command.emplace_back("--stitch-lbr");
  if (!options.search.symfs.empty()) command.push_back("--symfs=" + options.search.symfs);
  return command;
}

/// The name that a perf built without libbfd prints: with parameters, and even for a plain type.
std::string fully_demangled(replay::Locations& locations, replay::LocationId id) {
  const replay::Description place = locations.describe(id);
  if (!place.link_address || !locations.function_at(id).has_symbol) return "";
  const binary::Symbol* symbol =
      locations[id].module->symbols().find(*place.link_address - place.symbol_offset);
  if (symbol == nullptr) return "";
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol->linker_name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled == nullptr ? symbol->linker_name : demangled.get();
}

/// Our sample in print. Where the release is known to differ, it is put as perf has put it.
PrintedSample as_printed(const replay::ResolvedSample& sample, replay::Replay& replay,
                         PerfRelease release, const PrintedSample& perfs) {
  PrintedSample printed{.tid = sample.sample->tid, .time = sample.sample->time};
  if (!sample.has_stack()) return printed;
  replay::Locations& locations = replay.locations();
  for (replay::Frame frame : sample.stack.frames) {
    const std::size_t position = printed.frames.size();
    const auto perf_has = [&](std::uint64_t address) {
      return position < perfs.frames.size() && perfs.frames[position].value == address;
    };
    const bool is_lbr_leaf =
        sample.event->has_lbr_call_stack() && position == sample.stack.kernel_frames;
    if (is_lbr_leaf && release.may_take_leaf_from_ip() && perf_has(sample.sample->ip))
      frame = replay.resolver().frame_at(sample.sample->ip, false);
    const bool is_address = release.may_print_addresses() && perf_has(raw(frame.address));
    const replay::Function& function = locations.function_at(frame.location);
    printed.frames.push_back(
        {is_address ? raw(frame.address) : raw(locations[frame.location].offset),
         function.has_symbol ? function.name : "[unknown]", locations.module_path(frame.location)});
    if (!release.may_demangle_fully() || position >= perfs.frames.size()) continue;
    const std::string& perfs_name = perfs.frames[position].symbol;
    if (function.name != perfs_name && fully_demangled(locations, frame.location) == perfs_name)
      printed.frames.back().symbol = perfs_name;
  }
  return printed;
}

bool agree(const PrintedFrame& ours, const PrintedFrame& perfs) {
  // Which name perf 6.1 gives a PLT stub depends on the shape of its symbol tree.
  const bool same_symbol = ours.symbol == perfs.symbol || ours.symbol.ends_with("@plt") ||
                           perfs.symbol.ends_with("@plt") || perfs.symbol == "_init";
  return ours.value == perfs.value && ours.module == perfs.module && same_symbol;
}

std::string frame_text(const PrintedSample& sample, std::size_t position) {
  if (position >= sample.frames.size()) return "no frame";
  const PrintedFrame& frame = sample.frames[position];
  return printable(fmt::format("{:x} {} ({})", frame.value, frame.symbol, frame.module));
}

std::string difference_between(const PrintedSample& ours, const PrintedSample& perfs) {
  if (ours.tid != perfs.tid || ours.time != perfs.time) {
    return fmt::format("we have thread {} at time {}, and perf has thread {} at time {}", ours.tid,
                       ours.time, perfs.tid, perfs.time);
  }
  const auto [our_frame, perfs_frame] = std::ranges::mismatch(ours.frames, perfs.frames, agree);
  if (our_frame == ours.frames.end() && perfs_frame == perfs.frames.end()) return "";
  const auto position = static_cast<std::size_t>(our_frame - ours.frames.begin());
  return fmt::format(
      "thread {} at time {}, frame {}:\n  lbrsim ({} frames): {}\n  perf   ({} frames): {}",
      ours.tid, ours.time, position, ours.frames.size(), frame_text(ours, position),
      perfs.frames.size(), frame_text(perfs, position));
}

}  // namespace

PerfCheck check_against_perf(const std::string& capture, replay::ResolverOptions options,
                             const Progress& progress) {
  options.imitate_perf = true;
  const PerfRelease release = PerfRelease::installed();
  Subprocess perf(perf_command(capture, options));
  replay::Replay replay(perfdata::Source(capture), options, progress);
  LineReader lines(perf.output());
  CopyCheck copies(replay.resolver());
  PerfCheck check;
  for (PrintedSample perfs;; ++check.samples) {
    const replay::ResolvedSample* ours = replay.next();
    const bool perf_has_more = read_printed_sample(lines, perfs);
    // A perf that crashes leaves half a sample, which is not the news.
    const int status = lines.peek() ? 0 : perf.wait();
    std::string difference;
    if (status != 0 || (ours != nullptr && !perf_has_more)) {
      difference = fmt::format("perf ended here, with exit code {}", status);
    } else if (ours != nullptr && replay::has_only_stack_copies(*ours->event)) {
      difference = copies.difference_from_perf(*ours, perfs, release);
    } else if (ours != nullptr) {
      difference = difference_between(as_printed(*ours, replay, release, perfs), perfs);
    } else if (perf_has_more) {
      difference = "only perf has it";
    } else {
      break;
    }
    if (difference.empty()) continue;
    check.difference = fmt::format("sample {}: {}", check.samples + 1, difference);
    break;
  }
  check.perf_warnings = perf.errors();
  return check;
}

}  // namespace lbrsim::validators
