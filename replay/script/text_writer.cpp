#include "replay/script/text_writer.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "perfdata/read/record_text.hpp"
#include "replay/history/branch_types.hpp"

namespace lbrsim::replay {
namespace {

char prediction_letter(const perfdata::Branch& branch) {
  if (branch.mispredicted()) return branch.predicted() ? 'P' : 'M';
  return branch.predicted() ? 'P' : '-';
}

}  // namespace

TextWriter::TextWriter(Resolver& resolver, TextOptions options)
    : resolver_(&resolver),
      locations_(&resolver.locations()),
      options_(options),
      event_name_width_(resolver.metadata().event_name_width()),
      times_(options.time_origin),
      registers_(resolver.metadata().arch) {
  const auto require = [&](bool is_shown, std::uint64_t fields, std::string_view what) {
    if (is_shown && !resolver.metadata().has_field(fields))
      throw InputError(fmt::format("-F: the capture has no {}", what));
  };
  require(shows_branches(), PERF_SAMPLE_BRANCH_STACK, "branches; record it with -b");
  require(shows(Field::flags) || shows(Field::callindent), 0,
          "branches from a trace; see --itrace");
  require(shows(Field::addr), PERF_SAMPLE_ADDR, "data addresses; record it with -d");
  require(shows(Field::weight), PERF_SAMPLE_WEIGHT_TYPE, "weights; record it with -W");
  require(shows(Field::uregs), PERF_SAMPLE_REGS_USER, "registers; record it with --user-regs");
}

std::string_view TextWriter::format(const ResolvedSample& sample) {
  text_.clear();
  const bool with_stack = shows_stacks_of(*sample.event);
  add_header(sample, with_stack);
  if (with_stack) {
    text_ += '\n';
    add_stack(has_only_stack_copies(*sample.event) ? at_last_bytes(sample) : sample.stack);
  } else if (shows(Field::ip)) {
    const LocationId leaf = sample.leaf.location;
    fmt::format_to(std::back_inserter(text_), " {:16x}", sample.sample->ip);
    text_ += names_texts_.get(leaf, [&] {
      const auto lines = shows(Field::srcline) ? locations_->source_lines(leaf)
                                               : std::vector<binary::SourceLine>();
      return names_text(leaf) + source_text(lines.empty() ? nullptr : lines.data());
    });
  }
  if (shows(Field::uregs)) registers_.append(*sample.sample, text_);
  if (shows(Field::brstackoff) && resolver_->options().imitate_perf)
    note_opened_files(sample, with_stack);
  if (shows_branches()) add_branches(*sample.sample);
  text_ += '\n';
  return text_;
}

// Of a call that it has unwound, perf shows the last byte.
const CallStack& TextWriter::at_last_bytes(const ResolvedSample& sample) {
  moved_stack_ = sample.stack;
  for (std::vector<Frame>* side : {&moved_stack_.frames, &moved_stack_.outer_calls}) {
    for (Frame& frame : *side) {
      if (frame.origin != Origin::unwound) continue;
      const bool is_after = (*locations_)[frame.location].is_return_address;
      frame.address =
          frame.address + (is_after ? 0 : locations_->instruction_length(frame.location)) - 1;
      frame.location = sample.thread->memory().locate(frame.address);
    }
  }
  return moved_stack_;
}

void TextWriter::add_stack(const CallStack& stack) {
  add_frames(stack.frames);
  if (!stack.has_gap()) return;
  // Named even without the sym column, since an address alone would read as a call.
  fmt::format_to(std::back_inserter(text_), "\t{:16x} {}", 0, gap_name);
  text_ += shows(Field::dso) ? " ([unknown])\n" : "\n";
  add_frames(stack.outer_calls);
}

// Whoever asks for the mappings turns addresses into offsets itself, as llvm-profgen does.
void TextWriter::add_frames(std::span<const Frame> frames) {
  if (!options_.mmap_events || resolver_->options().imitate_perf) {
    add_frames_by_offset(frames);
    return;
  }
  for (const Frame& frame : frames) {
    std::size_t position = text_.size();
    add_frames_by_offset({&frame, 1});
    // Its own line and those of its inlined calls start with a tab, and no name has one.
    while ((position = text_.find('\t', position)) != std::string::npos)
      fmt::format_to(&text_[++position], FMT_COMPILE("{:16x}"), raw(frame.address));
  }
}

void TextWriter::add_frames_by_offset(std::span<const Frame> frames) {
  while (!frames.empty()) {
    const bool is_exact = frames.front().exact_site;
    const std::span alike(frames.begin(), std::ranges::find(frames, !is_exact, &Frame::exact_site));
    if (is_exact) {
      frame_texts_.append(alike, text_, [this](LocationId id) { return frame_text(id); });
    } else {
      guessed_frame_texts_.append(alike, text_,
                                  [this](LocationId id) { return guessed_frame_text(id); });
    }
    frames = frames.subspan(alike.size());
  }
}

std::string_view TextWriter::format(const perfdata::Record& record, Bytes stored) {
  using std::holds_alternative;
  const bool is_of_task = holds_alternative<perfdata::Comm>(record) ||
                          holds_alternative<perfdata::Fork>(record) ||
                          holds_alternative<perfdata::Exit>(record);
  if (is_of_task ? !options_.task_events
                 : !options_.mmap_events || !holds_alternative<perfdata::Mmap>(record))
    return {};
  const perfdata::Stamp& subject = stamp_of(record);
  const perfdata::Event& event = resolver_->metadata().events[subject.event];
  text_.clear();
  add_stamp(running_thread_of(record, stored, event), resolver_->threads().name_of(subject.tid),
            shows_stacks_of(event));
  return text_.append(record_text(record, stored)).append("\n");
}

bool TextWriter::shows_stacks_of(const perfdata::Event& event) const {
  return shows(Field::ip) && ResolvedSample{.event = &event}.has_stack() && !options_.hide_stacks;
}

void TextWriter::add_stamp(const perfdata::Stamp& stamp, std::string_view thread_name,
                           bool with_stack) {
  const perfdata::Event& event = resolver_->metadata().events[stamp.event];
  add_thread_columns(options_.fields, thread_name, stamp.pid, stamp.tid, with_stack, text_);
  if (shows(Field::cpu) && event.samples(PERF_SAMPLE_CPU))
    fmt::format_to(std::back_inserter(text_), "[{:03}] ", static_cast<std::int32_t>(stamp.cpu));
  if (shows(Field::time) && event.samples(PERF_SAMPLE_TIME))
    add_time_column(times_.next(stamp.time), options_.nanoseconds, text_);
}

void TextWriter::add_header(const ResolvedSample& resolved, bool with_stack) {
  const perfdata::Sample& sample = *resolved.sample;
  const perfdata::Event& event = *resolved.event;
  const auto out = std::back_inserter(text_);
  add_stamp(sample, resolved.thread->name, with_stack);
  if (shows(Field::period)) fmt::format_to(out, "{:10} ", sample.period);
  if (shows(Field::event))
    fmt::format_to(out, "{:>{}}: ", printable(event.name), event_name_width_);
  if (shows(Field::addr)) fmt::format_to(out, "{:16x}", sample.address);
  if (shows(Field::weight)) fmt::format_to(out, "{:16}", sample.weight);
}

void TextWriter::add_branches(const perfdata::Sample& sample) {
  for (const perfdata::Branch& branch : sample.branches) {
    if (shows(Field::brstack) || !shows(Field::brstacksym)) text_ += ' ';
    add_branch_end(branch.from, sample.in_kernel);
    text_ += '/';
    add_branch_end(branch.to, sample.in_kernel);
    fmt::format_to(std::back_inserter(text_), FMT_COMPILE("/{}/{}/{}/{}/{} "),
                   prediction_letter(branch), branch.in_transaction() ? 'X' : '-',
                   branch.aborted() ? 'A' : '-', branch.cycles(),
                   branch_type_names.at(branch_type_number(branch)));
  }
}

// perf looks first where the sample is, and old kernels claim nearly all addresses.
LocationId TextWriter::locate_branch_end(std::uint64_t address, bool in_kernel) {
  if (in_kernel && resolver_->options().imitate_perf) {
    const LocationId id = resolver_->frame_at(address, true).location;
    if ((*locations_)[id].module != nullptr) return id;
  }
  return resolver_->locate(Address{address});
}

void TextWriter::add_branch_end(std::uint64_t address, bool in_kernel) {
  const auto add_number = [&](std::uint64_t number) {
    fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{:#x}"), number);
  };
  if (shows(Field::brstack)) add_number(address);
  if (shows(Field::brstack) && !shows(Field::dso)) return;
  const LocationId id = locate_branch_end(address, in_kernel);
  if (!shows(Field::brstack) && shows(Field::brstacksym)) {
    text_ += symbol_text(id, true);
  } else if (!shows(Field::brstack)) {
    const bool is_opened = opened_files_.contains((*locations_)[id].module);
    add_number(is_opened ? address : raw(resolver_->offset_in_file(id)));
  }
  if (shows(Field::dso)) text_.append("(").append(locations_->module_path(id)).append(")");
}

// perf 6.1's brstackoff gives offsets into a file only until it has read that file's symbols.
void TextWriter::note_opened_files(const ResolvedSample& sample, bool with_stack) {
  for (const Frame& frame : with_stack ? sample.stack.frames : std::vector{sample.leaf}) {
    binary::Module* module = (*locations_)[frame.location].module;
    if (module != nullptr && module->code() != nullptr) opened_files_.insert(module);
  }
}

std::string TextWriter::symbol_text(LocationId id, bool with_offset) {
  const Function& function = locations_->function_at(id);
  if (!function.has_symbol) return "[unknown]";
  if (!with_offset) return function.name;
  return fmt::format("{}+{:#x}", function.name, locations_->describe(id).symbol_offset);
}

std::string TextWriter::names_text(LocationId id) {
  std::string text;
  if (shows(Field::sym)) text += " " + symbol_text(id, shows(Field::symoff));
  if (shows(Field::dso)) text += " (" + locations_->module_path(id) + ")";
  return text;
}

std::string TextWriter::source_text(const binary::SourceLine* line) const {
  return shows(Field::srcline) && line != nullptr ? "\n  " + short_source_line(*line) : "";
}

std::string TextWriter::guessed_frame_text(LocationId id) {
  std::string text =
      fmt::format("\t{:16x}", locations_->stand_in_for(id, raw((*locations_)[id].offset)));
  if (shows(Field::sym)) text += " " + symbol_text(id, false);
  if (shows(Field::dso)) text += " (" + locations_->module_path(id) + ")";
  return text + "\n";
}

std::string TextWriter::frame_text(LocationId id) {
  // In a stack perf shows offsets within the file, not addresses.
  const std::string start = fmt::format("\t{:16x}", raw((*locations_)[id].offset));
  std::vector<binary::SourceLine> lines;
  if (options_.inline_frames || shows(Field::srcline)) lines = locations_->source_lines(id);
  std::string text;
  if (!options_.inline_frames) lines.resize(std::min<std::size_t>(lines.size(), 1));
  for (std::size_t position = 0; position + 1 < lines.size(); ++position) {
    text += start;
    if (shows(Field::sym)) text += " " + lines[position].inlined_function;
    if (shows(Field::sym) && shows(Field::symoff)) {
      text += fmt::format("+{:#x}", locations_->describe(id).symbol_offset);
    }
    text += source_text(&lines[position]) + " (inlined)\n";
  }
  return text + start + names_text(id) + source_text(lines.empty() ? nullptr : &lines.back()) +
         "\n";
}

}  // namespace lbrsim::replay
