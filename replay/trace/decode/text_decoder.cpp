#include "replay/trace/decode/text_decoder.hpp"

#include <array>

#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "binary/code/return_address.hpp"
#include "replay/trace/branch_names.hpp"

// A line is, with all but the thread, the event and the two addresses optional:
//
//   comm pid/tid [cpu] time: period branches:u: flags from sym+off (dso) => to sym+off (dso)
//   ilen: 5

namespace lbrsim::replay {
namespace {

constexpr std::string_view wanted_text = "the text of 'perf script --itrace=cre -F +flags,+addr'";

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }
std::string_view last_word(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

std::string_view without_last_word(std::string_view text) {
  return trimmed(text.substr(0, text.size() - last_word(text).size()));
}

/// Removes `word` if the text starts with it as a whole.
bool skip_word(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word) || !text.substr(word.size()).starts_with(' ')) return false;
  text = trimmed(text.substr(word.size()));
  return true;
}

/// A thread's id, alone or after its process's.
std::optional<std::int32_t> thread_id_in(std::string_view word) {
  return parse_number<std::int32_t>(word.substr(word.find('/') + 1));
}

bool is_time(std::string_view word) { return word.ends_with(':'); }
bool is_cpu(std::string_view word) { return word.starts_with('[') && word.ends_with(']'); }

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
      read_thread(trimmed(line->substr(0, start)));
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
  const std::string_view before = last_word(without_last_word(header));
  const bool has_period = is_time(before) || is_cpu(before) || thread_id_in(before);
  if (has_period && parse_number<std::uint64_t>(last_word(header)))
    header = without_last_word(header);
  const auto take_number = [&](bool is_there, std::size_t opening) {
    if (!is_there) return std::string_view();
    const std::string_view word = last_word(header);
    const std::string_view number = word.substr(opening, word.size() - opening - 1);
    if (number.find_first_not_of("-.0123456789") != std::string_view::npos)
      lines_.fail("the time or the CPU of this branch is not a number");
    header = without_last_word(header);
    return number;
  };
  thread_.time = take_number(is_time(last_word(header)), 0);
  thread_.cpu = take_number(is_cpu(last_word(header)), 1);
  const std::string_view ids = last_word(header);
  const auto tid = thread_id_in(ids);
  if (!tid) lines_.fail("this branch has no thread id; it should be " + std::string(wanted_text));
  thread_.tid = static_cast<std::uint32_t>(*tid);
  thread_.pid = static_cast<std::uint32_t>(
      parse_number<std::int32_t>(ids.substr(0, ids.find('/'))).value_or(*tid));
  if (const std::string_view name = without_last_word(header); name != thread_.name)
    thread_.name = keep(name);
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
  const auto address = parse_number<std::uint64_t>(first_word(text), 16);
  if (!address) lines_.fail("an end of this branch is not a hexadecimal address");
  auto found = places_.find(absl::string_view(text.data(), text.size()));
  if (found == places_.end()) {
    found = places_.emplace(text, read_place(text.substr(first_word(text).size()))).first;
    found->second.offset = FileOffset{*address};
  }
  return {Address{*address}, &found->second};
}

TracePlace TextDecoder::read_place(std::string_view names) {
  TracePlace place;
  if (const std::size_t start = names.rfind(" (");
      start != std::string_view::npos && names.ends_with(')')) {
    place.module = keep(names.substr(start + 2, names.size() - start - 3));
    names = names.substr(0, start);
  }
  names = trimmed(names);
  if (names == "[unknown]") return place;
  const std::size_t plus = names.rfind("+0x");
  const auto offset = plus == std::string_view::npos
                          ? std::nullopt
                          : parse_number<std::uint64_t>(names.substr(plus + 3), 16);
  place.symbol = keep(offset ? names.substr(0, plus) : names);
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
