#include "replay/script/text_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/errors.hpp"
#include "base/text/text.hpp"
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
      event_name_width_(resolver.metadata().event_name_width()) {
  std::uint64_t recorded = 0;
  for (const perfdata::Event& event : resolver.metadata().events)
    recorded |= event.attr.sample_type;
  const auto require = [&](bool is_shown, std::uint64_t fields, std::string_view what) {
    if (is_shown && (recorded & fields) == 0)
      throw InputError(fmt::format("-F: the capture has no {}", what));
  };
  require(shows(Field::brstack) || shows(Field::brstacksym), PERF_SAMPLE_BRANCH_STACK,
          "branches; record it with -b");
  require(shows(Field::flags) || shows(Field::callindent), 0,
          "branches from a trace; see --itrace");
  require(shows(Field::addr), PERF_SAMPLE_ADDR, "data addresses; record it with -d");
  require(shows(Field::weight), PERF_SAMPLE_WEIGHT_TYPE, "weights; record it with -W");
}

std::string_view TextWriter::format(const ResolvedSample& sample) {
  text_.clear();
  const bool with_stack = shows(Field::ip) && sample.has_stack() && !options_.hide_stacks;
  add_header(sample, with_stack);
  if (with_stack) {
    text_ += '\n';
    add_stack(sample.stack);
  } else if (shows(Field::ip)) {
    const LocationId leaf = sample.leaf.location;
    fmt::format_to(std::back_inserter(text_), " {:16x}", sample.sample->ip);
    text_ += names_texts_.get(leaf, [&] {
      const auto lines = shows(Field::srcline) ? locations_->source_lines(leaf)
                                               : std::vector<binary::SourceLine>();
      return names_text(leaf) + source_text(lines.empty() ? nullptr : lines.data());
    });
  }
  if (shows(Field::brstack) || shows(Field::brstacksym)) add_branches(*sample.sample);
  text_ += '\n';
  return text_;
}

void TextWriter::add_stack(const CallStack& stack) {
  add_frames(stack.frames);
  if (!stack.has_gap()) return;
  // Named even without the sym column, since an address alone would read as a call.
  fmt::format_to(std::back_inserter(text_), "\t{:16x} {}", 0, gap_name);
  text_ += shows(Field::dso) ? " ([unknown])\n" : "\n";
  add_frames(stack.outer_calls);
}

void TextWriter::add_frames(std::span<const Frame> frames) {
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

void TextWriter::add_header(const ResolvedSample& resolved, bool with_stack) {
  const perfdata::Sample& sample = *resolved.sample;
  const perfdata::Event& event = *resolved.event;
  const auto out = std::back_inserter(text_);
  add_thread_columns(options_.fields, resolved.thread->name, sample.pid, sample.tid, with_stack,
                     text_);
  if (shows(Field::cpu) && event.samples(PERF_SAMPLE_CPU)) {
    fmt::format_to(out, "[{:03}] ", static_cast<std::int32_t>(sample.cpu));
  }
  if (shows(Field::time) && event.samples(PERF_SAMPLE_TIME))
    add_time_column(sample.time, options_.nanoseconds, text_);
  if (shows(Field::period)) fmt::format_to(out, "{:10} ", sample.period);
  if (shows(Field::event))
    fmt::format_to(out, "{:>{}}: ", printable(event.name), event_name_width_);
  if (shows(Field::addr)) fmt::format_to(out, "{:16x}", sample.address);
  if (shows(Field::weight)) fmt::format_to(out, "{:16}", sample.weight);
}

void TextWriter::add_branches(const perfdata::Sample& sample) {
  const auto endpoint = [&](std::uint64_t address) {
    std::string text;
    if (shows(Field::brstack) && !shows(Field::dso)) return fmt::format("{:#x}", address);
    const LocationId id = resolver_->locate(Address{address});
    text = shows(Field::brstack) ? fmt::format("{:#x}", address) : symbol_text(id, true);
    return shows(Field::dso) ? fmt::format("{}({})", text, locations_->module_path(id)) : text;
  };
  for (const perfdata::Branch& branch : sample.branches) {
    const std::string from = endpoint(branch.from);
    fmt::format_to(std::back_inserter(text_), "{}{}/{}/{}/{}/{}/{}/{} ",
                   shows(Field::brstack) ? " " : "", from, endpoint(branch.to),
                   prediction_letter(branch), branch.in_transaction() ? 'X' : '-',
                   branch.aborted() ? 'A' : '-', branch.cycles(),
                   branch_type_names.at(branch_type_number(branch)));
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
