#include "replay/script/trace_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>

#include "base/errors.hpp"
#include "base/files/bytes.hpp"
#include "replay/script/printed_line.hpp"
#include "replay/trace/branch_names.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t spaces_per_call = 4;

std::string flags_text(const TracedBranch& branch) {
  const auto* const entry = std::ranges::find(branch_names, branch.type, &BranchName::second);
  std::string name(entry == branch_names.end() ? "" : entry->first);
  if (branch.begins()) return "tr strt " + name;
  if (branch.ends()) return "tr end  " + (branch.type == BranchType::interrupt ? "async" : name);
  return name;
}

}  // namespace

std::optional<std::uint64_t> time_of(const TracedThread& thread) {
  const auto printed = thread.time.empty() ? std::nullopt : parse_printed_time(thread.time);
  return printed ? printed->nanoseconds : thread.time_nanoseconds;
}

TraceWriter::TraceWriter(const TraceTextOptions& options)
    : options_(options),
      times_(options.time_origin),
      stacks_(options.imitate_perf),
      sampler_([period = options.itrace.period] { return period; }) {
  if (shows(Field::uregs)) throw InputError("-F: a trace has no registers");
  if (options.itrace.period == 0) return;
  if (options.is_from_text) throw InputError("--itrace: text has no code to count instructions in");
  options_.event_name_width =
      std::max(options.event_name_width, std::string_view("instructions:u").size());
}

std::string_view TraceWriter::format(const TraceEvent& event) {
  text_.clear();
  const ItraceOptions& itrace = options_.itrace;
  if (itrace.period != 0) {
    sampler_.run_up_to(event, [&](const TracePoint& ip, std::uint64_t) {
      if (keeps(*event.thread, ip)) add_instruction(event, ip);
    });
  }
  const bool is_shown = event.kind == TraceEvent::Kind::branch && itrace.shows(event.branch) &&
                        keeps(*event.thread, event.branch.from);
  // perf has callchains only for instructions. Without those, we give them to the branches.
  const bool with_stack = is_shown && itrace.callchain_frames > 0 && itrace.period == 0 &&
                          !options_.imitate_perf && !event.branch.begins();
  if (with_stack)
    stacks_.of(*event.thread).copy_calls(event.branch.from, itrace.callchain_frames - 1, calls_);
  stacks_.follow(event);
  if (is_shown) add_branch(event, with_stack);
  if (event.kind == TraceEvent::Kind::gap && (itrace.errors || !options_.imitate_perf))
    add_gap(event);
  return text_;
}

void TraceWriter::add_gap(const TraceEvent& event) {
  fmt::format_to(std::back_inserter(text_), " instruction trace error pid {} tid {}: {}\n",
                 static_cast<std::int32_t>(event.thread->pid),
                 static_cast<std::int32_t>(event.thread->tid), event.reason);
}

void TraceWriter::add_instruction(const TraceEvent& event, const TracePoint& ip) {
  const std::size_t frames = options_.itrace.callchain_frames;
  const bool is_branch = ip.address == event.branch.from.address;
  add_header(*event.thread, options_.itrace.period, "instructions", frames > 0);
  add_flags(is_branch ? &event.branch : nullptr);
  if (shows(Field::addr)) {
    fmt::format_to(std::back_inserter(text_), "{:16x}",
                   is_branch ? raw(event.branch.to.address) : 0);
  }
  if (frames > 0) {
    stacks_.of(*event.thread).copy_calls(ip, frames - 1, calls_);
    text_ += '\n';
    add_callchain(*event.thread, ip);
  } else if (shows(Field::ip)) {
    text_ += ' ';
    add_point(raw(ip.address), *ip.place);
  }
  text_ += '\n';
}

void TraceWriter::add_branch(const TraceEvent& event, bool with_stack) {
  const TracedBranch& branch = event.branch;
  add_header(*event.thread, 1, "branches", false);
  add_flags(&branch);
  // A call and its return line up.
  if (shows(Field::callindent))
    add_indent(branch, stacks_.of(*event.thread).depth() + (branch.is_return() ? 1 : 0));
  if (shows(Field::ip)) {
    text_ += ' ';
    add_point(raw(branch.from.address), *branch.from.place);
  }
  if (shows(Field::addr) || options_.fields.is_default()) {
    text_ += " => ";
    add_point(raw(branch.to.address), *branch.to.place);
  }
  text_ += '\n';
  if (!with_stack) return;
  add_callchain(*event.thread, branch.from);
  text_ += '\n';
}

void TraceWriter::add_time(const TracedThread& thread) {
  if (!thread.time.empty() && options_.time_origin == TimeOrigin::clock) {
    fmt::format_to(std::back_inserter(text_), "{:>12}: ", thread.time);
  } else if (const auto time = time_of(thread)) {
    add_time_column(times_.next(*time), options_.nanoseconds, text_);
  }
}

void TraceWriter::add_header(const TracedThread& thread, std::uint64_t period,
                             std::string_view event, bool with_stack) {
  const auto out = std::back_inserter(text_);
  add_thread_columns(options_.fields, thread.name, thread.pid, thread.tid, with_stack, text_);
  if (shows(Field::cpu) && !thread.cpu.empty()) fmt::format_to(out, "[{}] ", thread.cpu);
  if (shows(Field::cpu) && thread.cpu_number) fmt::format_to(out, "[{:03}] ", *thread.cpu_number);
  if (shows(Field::time)) add_time(thread);
  if (shows(Field::period)) fmt::format_to(out, FMT_COMPILE("{:10} "), period);
  if (!shows(Field::event)) return;
  const std::string_view modifier = options_.is_from_text ? "" : ":u";
  text_.append(options_.event_name_width -
                   std::min(options_.event_name_width, event.size() + modifier.size()),
               ' ');
  text_.append(event).append(modifier).append(": ");
}

void TraceWriter::add_flags(const TracedBranch* branch) {
  if (shows(Field::flags)) {
    fmt::format_to(std::back_inserter(text_), "  {:<21} ",
                   branch != nullptr ? flags_text(*branch) : "");
  }
}

void TraceWriter::add_indent(const TracedBranch& branch, std::size_t depth) {
  TracePoint named;
  if (branch.is_call() || branch.begins()) {
    named = branch.to;
  } else if (branch.is_return() || branch.ends()) {
    named = branch.from;
  }
  const std::size_t start = text_.size();
  if (raw(named.address) != 0) {
    text_.append(depth * spaces_per_call, ' ');
    text_ += named.place->symbol.empty() ? fmt::format("{:16x}", raw(named.address))
                                         : named.place->symbol;
  }
  // The column keeps its width from line to line for as long as that roughly fits.
  constexpr std::size_t max_slack = 52;
  const std::size_t length = text_.size() - start;
  if (length > indent_width_ || (length > 0 && length + max_slack < indent_width_))
    indent_width_ = round_up(length + 4, 32);
  text_.append(indent_width_ - length, ' ');
}

void TraceWriter::add_point(std::uint64_t number, const TracePlace& place) {
  const auto out = std::back_inserter(text_);
  fmt::format_to(out, FMT_COMPILE("{:16x}"), number);
  if (shows(Field::sym)) {
    text_.append(" ").append(place.symbol.empty() ? "[unknown]" : place.symbol);
    if (shows(Field::symoff) && !place.symbol.empty())
      fmt::format_to(out, FMT_COMPILE("+{:#x}"), place.symbol_offset);
  }
  if (shows(Field::dso)) text_.append(" (").append(place.module).append(")");
}

void TraceWriter::add_callchain(const TracedThread& thread, const TracePoint& ip) {
  const auto add_frame = [&](const TracePoint& point) {
    text_ += '\t';
    add_point(options_.has_frame_addresses ? raw(point.address) : raw(point.place->offset),
              *point.place);
    text_ += '\n';
  };
  add_frame(ip);
  for (const OpenCall& call : calls_) {
    // perf shows where a call returns to, which can lie in the next function.
    const bool as_return = options_.imitate_perf && thread.code != nullptr;
    add_frame(as_return ? thread.code->point_at(call.site.address + call.length) : call.site);
  }
}

}  // namespace lbrsim::replay
