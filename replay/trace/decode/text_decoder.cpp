#include "replay/trace/decode/text_decoder.hpp"

#include <array>

#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "binary/code/return_address.hpp"
#include "replay/script/printed_line.hpp"
#include "replay/trace/branch_names.hpp"

// A line is, with all but the thread, the event and the two addresses optional:
//
//   comm pid/tid [cpu] time: period branches:u: flags from sym+off (dso) => to sym+off (dso)
//   ilen: 5

namespace lbrsim::replay {
namespace {

constexpr std::string_view wanted_text = "the text of 'perf script --itrace=cre -F +flags,+addr'";

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

/// Removes `word` if the text starts with it as a whole.
bool skip_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word) || !text.substr(word.size()).starts_with(' ')) return false;
  text = trimmed(text.substr(word.size()));
  return true;
}

/// Absent if the line has no flags.
std::optional<BranchType> skip_flags(std::string_view& text) {
  const bool is_edge = skip_word(text, "tr strt") || skip_word(text, "tr end");
  static constexpr std::array<std::pair<std::string_view, BranchType>, 5> other_names{{
      {"async", BranchType::interrupt},
      {"int", BranchType::syscall},
      {"tx abrt", BranchType::jump},
      {"vmentry", BranchType::syscall},
      {"vmexit", BranchType::interrupt},
  }};
  for (const auto& names :
       {std::span<const BranchName>(branch_names), std::span<const BranchName>(other_names)}) {
    for (const auto& [name, type] : names) {
      if (skip_word(text, name)) return type;
    }
  }
  return is_edge ? std::optional(BranchType::unknown) : std::nullopt;
}

/// Passes over further flags and a call's indented name. Unlike those, the address is followed by
/// one space at most.
void skip_to_address(std::string_view& text) {
  while (!text.empty()) {
    const std::string_view word = first_word(text);
    const std::string_view rest = text.substr(word.size());
    if (parse_number<std::uint64_t>(word, 16) && !rest.starts_with("  ")) return;
    text = trimmed(rest);
  }
}

}  // namespace

void TextDecoder::run(const TraceListener& listener) {
  bool has_branches = false;
  for (; const auto line = lines_.peek(); lines_.advance()) {
    constexpr std::string_view event = " branches:";
    const std::size_t start = line->find(event);
    if (trimmed(*line).starts_with("instruction trace error")) {
      read_error(*line, listener);
    } else if (start != std::string_view::npos && !line->starts_with('#')) {
      read_thread(line->substr(0, start));
      const std::string_view rest = line->substr(start + event.size());
      listener(
          {TraceEvent::Kind::branch, &thread_, read_branch(rest.substr(first_word(rest).size()))});
      has_branches = true;
    }
  }
  if (!has_branches) {
    lines_.fail("there is no branch in this input; it should be a capture, or " +
                std::string(wanted_text));
  }
}

std::string_view TextDecoder::keep(std::string_view text) {
  return *names_.insert(printable(text)).first;
}

void TextDecoder::read_thread(std::string_view header) {
  const auto head = parse_sample_head(header);
  if (!head) {
    lines_.fail("this branch has no thread id, or its time or CPU is not a number; it should be " +
                std::string(wanted_text));
  }
  thread_.pid = head->pid;
  thread_.tid = head->tid;
  thread_.cpu = head->cpu;
  thread_.time = head->time;
  if (head->name != thread_.name) thread_.name = keep(head->name);
}

void TextDecoder::read_error(std::string_view line, const TraceListener& listener) {
  const auto value_of = [&](std::string_view key) {
    const std::size_t start = line.find(key);
    const auto value =
        start == std::string_view::npos
            ? std::nullopt
            : parse_number<std::int32_t>(first_word(line.substr(start + key.size())));
    return static_cast<std::uint32_t>(value.value_or(-1));
  };
  const TracedThread thread{.pid = value_of(" pid "), .tid = value_of(" tid ")};
  const std::string reason = printable(trimmed(line.substr(line.find(':') + 1)));
  listener({.kind = TraceEvent::Kind::gap, .thread = &thread, .reason = reason});
}

TracedBranch TextDecoder::read_branch(std::string_view text) {
  text = trimmed(text);
  const auto type = skip_flags(text);
  skip_to_address(text);
  TracedBranch branch;
  if (const std::size_t start = text.rfind(" ilen: "); start != std::string_view::npos) {
    const auto length = first_word(trimmed(text.substr(start + 7)));
    branch.length = parse_number<std::uint8_t>(length).value_or(0);
    text = text.substr(0, start);
  }
  const std::size_t arrow = text.find(" => ");
  if (arrow == std::string_view::npos)
    lines_.fail("this branch has no target; it should be " + std::string(wanted_text));
  branch.from = read_point(trimmed(text.substr(0, arrow)));
  branch.to = read_point(trimmed(text.substr(arrow + 4)));
  branch.type = type ? *type : guess_type(branch);
  // perf has one name for both kinds of jump, and only a computed one can leave for another frame.
  if (branch.type == BranchType::jump) branch.type = BranchType::indirect_jump;
  return branch;
}

TracePoint TextDecoder::read_point(std::string_view text) {
  auto found = places_.find(absl::string_view(text.data(), text.size()));
  if (found == places_.end()) found = places_.emplace(text, read_place(text)).first;
  // Text does not say where its code was mapped, so the offsets are the addresses.
  return {Address{raw(found->second.offset)}, &found->second};
}

TracePlace TextDecoder::read_place(std::string_view text) {
  const auto printed = parse_printed_place(text);
  if (!printed) lines_.fail("an end of this branch is not a hexadecimal address");
  TracePlace place;
  place.offset = FileOffset{printed->address};
  if (!printed->module.empty()) place.module = keep(printed->module);
  if (printed->symbol == "[unknown]") return place;
  place.symbol = keep(printed->symbol);
  const auto offset = printed->symbol_offset;
  if (!offset) return place;
  const std::string_view function = without_cold_suffix(place.symbol);
  place.symbol_offset = *offset;
  place.function =
      functions_
          .try_emplace({place.module, function}, static_cast<std::uint32_t>(functions_.size() + 1))
          .first->second;
  place.starts_function = *offset == 0 && function == place.symbol;
  place.is_root = function == "_start" || function == "clone" || function == "clone3" ||
                  function == "__start_context";
  place.role = role_by_name(function);
  return place;
}

BranchType TextDecoder::guess_type(const TracedBranch& branch) {
  if (branch.begins() || branch.ends()) return BranchType::unknown;
  has_guessed_kinds_ = true;
  if (!branch.to.place->starts_function) {
    using binary::usual_call_length;
    for (auto length = usual_call_length.least; length <= usual_call_length.most; ++length) {
      if (call_sites_.contains(branch.to.address - length) &&
          branch.to.address - length != branch.from.address)
        return BranchType::ret;
    }
    // A return from a call that was made before the trace began.
    if (branch.to.place->function != 0 && !branch.to.shares_function_with(branch.from))
      return BranchType::ret;
  }
  call_sites_.insert(branch.from.address);
  return BranchType::call;
}

}  // namespace lbrsim::replay
