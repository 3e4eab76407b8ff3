#include "cli/top/browser.hpp"

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::cli {
namespace {

using PressKind = KeyPress::Kind;
using replay::OutlineLine;
using replay::Unfolding;

constexpr std::size_t sideways_step = 16;
constexpr std::size_t longest_search = 200;

bool is_letter(KeyPress key, char letter) {
  return key.kind == PressKind::text && key.byte == letter;
}

}  // namespace

void Browser::set_frame(ShownFrame frame) {
  frame_ = std::move(frame);
  rebuild();
}

void Browser::rebuild() {
  lines_ = replay::outline_of(frame_.profile, options_);
  for (const replay::LineKey key : selected_path_) {
    const auto found = std::ranges::find(lines_, key, &OutlineLine::key);
    if (found == lines_.end()) continue;
    selected_ = static_cast<std::size_t>(found - lines_.begin());
    return;
  }
  selected_ = std::min(selected_, std::max<std::size_t>(lines_.size(), 1) - 1);
}

void Browser::select(std::size_t position) {
  selected_ = position;
  selected_path_.clear();
  for (std::optional line = position; line && *line < lines_.size(); line = lines_[*line].parent)
    selected_path_.push_back(lines_[*line].key);
}

void Browser::press(KeyPress key) {
  if (key.kind == PressKind::other) return;
  if (key.kind == PressKind::hang_up) {
    wants_to_quit_ = true;
  } else if (mode_ == Mode::table) {
    press_in_table(key);
  } else if (mode_ == Mode::search) {
    press_in_search(key);
  } else {
    press_in_page(key);
  }
}

std::optional<std::size_t> Browser::moved(std::size_t position, std::size_t count,
                                          KeyPress key) const {
  const auto back = [&](std::size_t step) { return position - std::min(position, step); };
  const auto on = [&](std::size_t step) {
    return std::min(position + step, std::max<std::size_t>(count, 1) - 1);
  };
  if (key.kind == PressKind::up || is_letter(key, 'k')) return back(1);
  if (key.kind == PressKind::down || is_letter(key, 'j')) return on(1);
  if (key.kind == PressKind::page_up) return back(body_height_);
  if (key.kind == PressKind::page_down) return on(body_height_);
  if (key.kind == PressKind::home) return 0;
  if (key.kind == PressKind::end) return on(count);
  return std::nullopt;
}

void Browser::press_in_table(KeyPress key) {
  if (const auto position = moved(selected_, lines_.size(), key)) {
    select(*position);
    // Back at the top, the selection stays there whichever function comes to lead.
    if (*position == 0) selected_path_.clear();
    return;
  }
  const bool is_closed = !lines_.empty() && lines_[selected_].fold == OutlineLine::Fold::closed;
  switch (key.kind) {
    case PressKind::enter: unfold(is_closed ? Unfolding::open : Unfolding::closed); break;
    case PressKind::right:
      if (is_closed) unfold(Unfolding::open);
      break;
    case PressKind::left: step_out(); break;
    case PressKind::escape: press_in_search(key); break;
    case PressKind::help: press_letter('?'); break;
    case PressKind::text: press_letter(key.byte); break;
    default: break;
  }
}

void Browser::press_letter(char letter) {
  switch (letter) {
    case 'q': wants_to_quit_ = true; break;
    case ' ':
    case 'p': is_paused_ = !is_paused_; break;
    case 'e': unfold(Unfolding::all_open); break;
    case 'E': unfold_all(Unfolding::all_open); break;
    case 'C': unfold_all(Unfolding::closed); break;
    case 'c':
      options_.children = !options_.children;
      rebuild();
      break;
    case '<': hidden_columns_ -= std::min(hidden_columns_, sideways_step); break;
    case '>': hidden_columns_ += sideways_step; break;
    case '/': mode_ = Mode::search; break;
    case 'h':
    case '?':
    case 'w':
      mode_ = letter == 'w' ? Mode::warnings : Mode::help;
      first_of_page_ = 0;
      break;
    default: break;
  }
}

void Browser::press_in_search(KeyPress key) {
  std::string& search = options_.search;
  if (key.kind == PressKind::text) {
    if (search.size() < longest_search) search += key.byte;
  } else if (key.kind == PressKind::backspace) {
    // The whole of a character of several bytes.
    while (!search.empty() && continues_character(search.back())) search.pop_back();
    if (!search.empty()) search.pop_back();
  } else {
    mode_ = Mode::table;
    if (key.kind != PressKind::escape) return;
    search.clear();
  }
  if (mode_ == Mode::search) {
    selected_ = 0;
    selected_path_.clear();
  }
  rebuild();
}

void Browser::press_in_page(KeyPress key) {
  // Drawing keeps the position within the page, whose length depends on the screen's width.
  constexpr std::size_t longer_than_any_page = 100'000;
  if (const auto position = moved(first_of_page_, longer_than_any_page, key)) {
    first_of_page_ = *position;
  } else {
    mode_ = Mode::table;
  }
}

void Browser::unfold(Unfolding unfolding) {
  if (lines_.empty()) return;
  select(selected_);
  // Within a chain, it is the line that opened the chain that folds.
  std::size_t head = selected_;
  if (lines_[head].fold == OutlineLine::Fold::none) head = lines_[head].parent.value_or(head);
  if (unfolding == Unfolding::all_open) {
    for (std::size_t line = head + 1;
         line < lines_.size() && lines_[line].level > lines_[head].level; ++line) {
      options_.chosen.erase(lines_[line].key);
    }
  }
  options_.chosen[lines_[head].key] = unfolding;
  rebuild();
  select(selected_);
}

void Browser::unfold_all(Unfolding unfolding) {
  options_.chosen.clear();
  options_.unfolding = unfolding;
  rebuild();
}

void Browser::step_out() {
  if (lines_.empty()) return;
  if (lines_[selected_].fold == OutlineLine::Fold::open) {
    unfold(Unfolding::closed);
  } else {
    select(lines_[selected_].parent.value_or(selected_));
  }
}

}  // namespace lbrsim::cli
