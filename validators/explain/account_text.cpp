#include <fmt/format.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "replay/stitch/stitcher_table.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "validators/explain/account.hpp"
#include "validators/explain/stack_column.hpp"
#include "validators/explain/verdict.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::size_t account_text_width = 100;
constexpr std::size_t widest_frame_name = 30;
/// What is still shown on each side of something that matters.
constexpr std::size_t context_lines = 2;

/// A long name loses its middle, since the offset at its end tells calls apart.
std::string abridged(const std::string& name) {
  if (character_count(name) <= widest_frame_name) return name;
  std::size_t head = widest_frame_name / 2 - 1;
  std::size_t tail = name.size() - head;
  while (continues_character(name[head])) --head;
  while (tail < name.size() && continues_character(name[tail])) ++tail;
  return name.substr(0, head) + ".." + name.substr(tail);
}

/// Which lines to show: those near one that `matters`, and gaps too short to be worth leaving.
std::vector<bool> lines_to_show(const std::vector<bool>& matters) {
  std::vector<bool> shown(matters.size());
  std::size_t gap_start = 0;
  const auto show = [&](std::size_t first, std::size_t end) {
    for (std::size_t line = first; line < std::min(end, shown.size()); ++line) shown[line] = true;
  };
  for (std::size_t line = 0; line < matters.size(); ++line) {
    if (!matters[line]) continue;
    show(line <= gap_start + 2 * context_lines ? gap_start : line - context_lines,
         line + context_lines + 1);
    gap_start = line + context_lines + 1;
  }
  return shown;
}

/// The lines that are shown, with a note in place of each run of the others.
template <typename Line, typename Note>
void for_each_shown(const std::vector<bool>& shown, const Line& line, const Note& note) {
  std::size_t hidden = 0;
  for (std::size_t number = 0; number < shown.size(); ++number) {
    if (!shown[number]) {
      ++hidden;
      continue;
    }
    if (hidden > 0) note(std::exchange(hidden, 0));
    line(number);
  }
}

/// Its calls are from a chain or a copy.
bool is_unwound(const SampleAccount& sample) {
  return sample.targets.empty() && call_count(sample.ring) != 0;
}

class AccountWriter {
 public:
  AccountWriter(const SampleAccount& account, const sim::CaseInfo& info, bool shows_all)
      : account_(&account), info_(&info), shows_all_(shows_all) {
    columns_.emplace_back(is_unwound(account) ? "recorded" : "ring", account.ring);
    if (account.truth) columns_.emplace_back("truth", *account.truth, false);
    for (const SampleAccount::Answer& answer : account.answers) {
      const replay::StitcherDescriptor* ours = replay::find_stitcher(answer.resolver);
      const bool is_the_ring = ours != nullptr && !ours->adds_frames;
      if (is_the_ring && answer.reasons.empty()) continue;
      columns_.emplace_back(answer.resolver, answer.stack);
    }
  }

  std::string text() const {
    std::string text = heading() + "\n" + table() + "\n" + legend();
    for (const SampleAccount::Answer& answer : account_->answers)
      text += "\n" + answer.resolver + ": " + verdict_on(answer.stack) + "\n" + reasons(answer);
    return text;
  }

 private:
  using Row = std::vector<std::string>;

  std::string legend() const {
    const auto any_stack = [&](auto has) {
      return std::ranges::any_of(columns_, has, &StackColumn::stack);
    };
    std::string text = fmt::format("  + added to {}   ! the first wrong call, and all outside it\n",
                                   is_unwound(*account_) ? "what was recorded" : "the ring");
    if (any_stack([](const NamedStack& stack) { return guessed_sites(stack) > 0; }))
      text += "  f+? a call somewhere in f: the site is a guess\n";
    if (any_stack([](const NamedStack& stack) { return !stack.outer_calls.empty(); }))
      text += "  [gap] any number of unknown calls; those beyond it are judged from the root\n";
    return text;
  }

  std::string heading() const {
    constexpr std::uint64_t second = 1'000'000'000;
    const SampleAccount& sample = *account_;
    std::string text =
        fmt::format("{} ({}, {}), sample {}: thread {} ({}) at {}.{:09} s{}\n",
                    printable(info_->name), printable(info_->source), printable(info_->cpu),
                    sample.number, sample.tid, sample.thread_name, sample.time / second,
                    sample.time % second, sample.is_in_kernel ? ", in the kernel" : "");
    text += is_unwound(sample)
                ? "recorded: " + counted(call_count(sample.ring), "call")
                : fmt::format("ring: {}{} entries", sample.targets.size(),
                              sample.ring_depth ? fmt::format(" of {}", *sample.ring_depth) : "");
    if (sample.hw_index) {
      text += fmt::format(", hw_idx {}", *sample.hw_index);
    } else if (!sample.targets.empty()) {
      text += ", no hw_idx";
    }
    text += sample.stack_pointer ? fmt::format(", stack pointer {:#x}", *sample.stack_pointer)
                                 : ", no stack pointer";
    return text +
           "\ntruth: " + (sample.truth ? counted(call_count(*sample.truth), "call") : "unknown") +
           "\n";
  }

  std::string slot_of(std::size_t entry) const {
    // Architectural LBR shifts its entries, and the newest is always number 0.
    const bool shifts = std::ranges::any_of(sim::cpu_models(), [&](const sim::CpuModel& model) {
      return model.name == info_->cpu && model.design != sim::CpuModel::Design::ring;
    });
    if (shifts) return std::to_string(entry);
    const unsigned depth = account_->ring_depth.value_or(0);
    if (!account_->hw_index || depth == 0) return "?";
    return std::to_string((*account_->hw_index + depth - entry % depth) % depth);
  }

  Row row_at(std::size_t row) const {
    const bool is_entry = row > 0 && row <= account_->targets.size();
    const auto name = [&](const std::string& full) { return shows_all_ ? full : abridged(full); };
    Row cells{row == 0 ? "ip" : std::to_string(row), is_entry ? slot_of(row - 1) : ""};
    for (const StackColumn& column : columns_) {
      const NamedStack::Frame* frame = column.frame(row);
      cells.push_back(frame != nullptr ? fmt::format("{} {}", column.mark(row), name(frame->name))
                                       : gap_cell(row < column.rows()));
    }
    // What an entry called is worth showing only where the next frame inwards is not in it.
    if (is_entry &&
        !account_->ring.frames[row - 1].name.starts_with(account_->targets[row - 1] + "+") &&
        account_->targets[row - 1].find("+0x") == std::string::npos) {
      cells[2] += " > " + name(account_->targets[row - 1]);
    }
    return cells;
  }

  static std::string gap_cell(bool is_gap) {
    return is_gap ? fmt::format("  {}", replay::gap_name) : "";
  }

  void add_rows(std::size_t row, Cells& rows) const {
    Row gaps{"", ""};
    for (const StackColumn& column : columns_) gaps.push_back(gap_cell(column.has_gap_before(row)));
    if (!std::ranges::all_of(gaps, &std::string::empty)) rows.push_back(std::move(gaps));
    rows.push_back(row_at(row));
  }

  std::string table() const {
    std::size_t row_count = 0;
    for (const StackColumn& column : columns_) row_count = std::max(row_count, column.rows());
    std::vector<bool> matters(row_count);
    for (std::size_t row = 0; row < row_count; ++row) {
      matters[row] = shows_all_ || row <= account_->targets.size() || row + 1 == row_count ||
                     std::ranges::any_of(columns_, [&](const StackColumn& column) {
                       return column.changes_at(row);
                     });
    }
    Cells rows{{"call", "slot"}};
    for (const StackColumn& column : columns_) rows[0].push_back("  " + column.title());
    for_each_shown(
        lines_to_show(matters), [&](std::size_t row) { add_rows(row, rows); },
        [&](std::size_t hidden) {
          rows.push_back({"...", "", fmt::format("  {} more", with_separators(hidden))});
        });
    // The two numbers to the right, and the names to the left.
    return format_table(rows, 2, rows[0].size());
  }

  std::string reasons(const SampleAccount::Answer& answer) const {
    const auto& reasons = answer.reasons;
    const std::size_t wrong = first_wrong_call(answer.stack).value_or(0);
    std::vector<bool> matters;
    matters.reserve(reasons.size());
    for (const auto& reason : reasons) {
      matters.push_back(shows_all_ || reason.first_call == 0 ||
                        matters.size() + 1 == reasons.size() ||
                        (reason.first_call <= wrong && wrong <= reason.last_call));
    }
    std::string text;
    const auto write = [&](std::size_t number) {
      const auto& [first, last, cause] = reasons[number];
      const std::string calls = first == last ? fmt::format("Call {}: ", first)
                                              : fmt::format("Calls {} to {}: ", first, last);
      for (const std::string& line : wrapped_lines(
               "  " + (first == 0 ? cause : calls + cause + "."), account_text_width, 4)) {
        text += line + "\n";
      }
    };
    for_each_shown(lines_to_show(matters), write, [&](std::size_t hidden) {
      text += fmt::format("  ... {} more, which --all shows\n", with_separators(hidden));
    });
    return text;
  }

  const SampleAccount* account_;
  const sim::CaseInfo* info_;
  bool shows_all_;
  std::vector<StackColumn> columns_;
};

}  // namespace

std::string format_account(const SampleAccount& account, const sim::CaseInfo& info,
                           bool shows_all) {
  return AccountWriter(account, info, shows_all).text();
}

}  // namespace lbrsim::validators
