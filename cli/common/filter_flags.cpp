#include "cli/common/filter_flags.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/files/line_reader.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "replay/script/trace_writer.hpp"

namespace lbrsim::cli {
namespace {

/// The printable items of a list, in which "file://PATH" stands for the lines of that file.
std::vector<std::string> names_listed_in(std::string_view list) {
  constexpr std::string_view file_prefix = "file://";
  std::vector<std::string> names;
  for (const std::string_view item : items_in(list)) {
    if (!item.starts_with(file_prefix)) {
      names.push_back(printable(item));
      continue;
    }
    const std::string path(item.substr(file_prefix.size()));
    const std::size_t count_before = names.size();
    for (LineReader lines{InputFile(path)}; const auto line = lines.peek(); lines.advance()) {
      if (!trimmed(*line).empty()) names.push_back(printable(trimmed(*line)));
    }
    // No names would mean all of them.
    if (names.size() == count_before) throw InputError::in_file(path, "lists nothing");
  }
  return names;
}

std::uint32_t id_in(std::string_view text) {
  return static_cast<std::uint32_t>(count_in(text, 0, perfdata::no_id));
}

void declare_ids(Arguments& arguments, const std::string& names, std::vector<std::uint32_t>& ids,
                 const std::string& help) {
  arguments.option(names, "ID,...", help, [&ids](const std::string& list) {
    for (const std::string& id : names_listed_in(list)) ids.push_back(id_in(id));
  });
}

std::pair<std::uint32_t, std::uint32_t> cpu_range_in(std::string_view text) {
  const std::size_t dash = text.find('-', 1);
  const std::uint32_t first = id_in(text.substr(0, dash));
  const std::uint32_t last = dash == std::string_view::npos ? first : id_in(text.substr(dash + 1));
  if (last < first) throw InputError(fmt::format("'{}' ends before it starts", text));
  return {first, last};
}

}  // namespace

void declare_thread_flags(Arguments& arguments, replay::SampleFilter& filter,
                          const std::string& tid_names, const std::string& comms_names) {
  declare_ids(arguments, tid_names, filter.tids, "Only these threads");
  arguments.option(comms_names, "NAME,...", "Only threads with these names",
                   [&filter](const std::string& list) {
                     std::ranges::move(names_listed_in(list), std::back_inserter(filter.names));
                   });
}

void declare_code_flags(Arguments& arguments, replay::CodeFilter& filter,
                        const std::string& dsos_names, const std::string& symbols_names) {
  arguments.option(dsos_names, "NAME,...",
                   "Only samples in these binaries; file://PATH lists one name on each line",
                   [&filter](const std::string& list) {
                     for (std::string& name : names_listed_in(list))
                       filter.modules.insert(std::move(name));
                   });
  arguments.option(
      symbols_names, "NAME,...", "Only samples in these functions, or at these 0x addresses",
      [&filter](const std::string& list) {
        for (std::string& name : names_listed_in(list)) {
          const auto address = name.starts_with("0x") ? parse_count(name) : std::nullopt;
          if (address) filter.addresses.insert(*address);
          filter.symbols.insert(std::move(name));
        }
      });
}

void FilterFlags::declare(Arguments& arguments, const std::string& event_help,
                          const std::string& dsos_names) {
  declare_ids(arguments, "--pid", filter_.pids, "Only these processes");
  declare_thread_flags(arguments, filter_, "--tid", "-c,--comm,--comms");
  declare_code_flags(arguments, code_, dsos_names, "-S,--symbols");
  arguments.option("-C,--cpu", "CPU,...", "Only samples on these CPUs, as in 0,4-7",
                   [this](const std::string& list) {
                     for (const std::string_view range : items_in(list))
                       filter_.cpus.push_back(cpu_range_in(range));
                   });
  arguments.option(
      "--time", "RANGES",
      "Only samples in START,STOP seconds, or in a share such as 10%/2 or 0%-10%",
      [this](const std::string& text) { filter_.times = replay::TimeRanges::parse(text); });
  arguments.text("-e,--event", "NAME", event_, event_help);
}

void FilterFlags::declare_symbol_tests(Arguments& arguments) {
  arguments.option("--symbol-filter", "TEXT", "Only samples in functions whose names hold this",
                   [this](const std::string& text) { code_.symbol_part = printable(text); });
  arguments.flag("-U,--hide-unresolved", code_.needs_symbol, "Only samples in code with a symbol");
}

perfdata::Reader FilterFlags::open(const std::string& path,
                                   const replay::ResolverOptions& options) const {
  perfdata::Source source(path);
  if (filter_.times.has_shares()) source.make_repeatable();
  return replay::open_capture(std::move(source), options);
}

void FilterFlags::fit_to(perfdata::Reader& reader) {
  const perfdata::Metadata& metadata = reader.metadata();
  if (names_event()) filter_.event = replay::event_named(event_, metadata);
  if (!filter_.cpus.empty() && !metadata.has_field(PERF_SAMPLE_CPU))
    throw InputError::in_file(reader.name(), "has no CPUs for -C; record it with --sample-cpu");
  if (filter_.times.is_given() && !metadata.has_field(PERF_SAMPLE_TIME))
    throw InputError::in_file(reader.name(), "has no times for --time; record it with -T");
  if (filter_.times.has_shares()) filter_.times.fit_to(replay::time_span_of(reader));
}

void FilterFlags::apply_to(replay::Replay& replay) const {
  replay.filter = filter_;
  replay.code_filter = code_;
}

std::function<bool(const replay::TracedThread&, const replay::TracePoint&)>
FilterFlags::trace_test() const {
  if (filter_.times.has_shares()) throw InputError("--time: give the times of a trace in seconds");
  if (!filter_.times.is_given() && filter_.cpus.empty() && !code_.is_given()) return {};
  return [this](const replay::TracedThread& thread, const replay::TracePoint& point) {
    const auto time = replay::time_of(thread);
    const auto cpu =
        thread.cpu.empty() ? thread.cpu_number : parse_number<std::uint32_t>(thread.cpu);
    if (filter_.times.is_given() && !time) throw InputError("--time: the trace has no times");
    if (!filter_.cpus.empty() && !cpu) throw InputError("-C: the trace names no CPUs");
    return filter_.times.contains(time.value_or(0)) && filter_.keeps_cpu(cpu.value_or(0)) &&
           code_.keeps(point.place->module, point.place->symbol, raw(point.address));
  };
}

}  // namespace lbrsim::cli
