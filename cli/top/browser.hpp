#pragma once

#include "cli/top/keys.hpp"
#include "cli/top/layout.hpp"
#include "cli/top/shown_frame.hpp"
#include "cli/top/terminal.hpp"

namespace lbrsim::cli {

/// What the user has made of the view: the selection, the open trees, the search. It turns keys
/// into that, and that into a screenful of text.
class Browser {
 public:
  explicit Browser(replay::OutlineOptions options) : options_(std::move(options)) {}

  void set_frame(ShownFrame frame);
  void press(KeyPress key);
  TextLines screen(ScreenSize size);

  bool is_paused() const { return is_paused_; }
  bool wants_to_quit() const { return wants_to_quit_; }

 private:
  enum class Mode : std::uint8_t { table, search, help, warnings };

  void press_in_table(KeyPress key);
  void press_letter(char letter);
  void press_in_search(KeyPress key);
  void press_in_page(KeyPress key);
  /// Absent if the key is not one that moves.
  std::optional<std::size_t> moved(std::size_t position, std::size_t count, KeyPress key) const;

  void select(std::size_t position);
  void unfold(replay::Unfolding unfolding);
  void unfold_all(replay::Unfolding unfolding);
  void step_out();
  void rebuild();

  TextLines table_lines(ScreenSize size);
  TextLines page_lines(std::size_t width) const;
  TextLine status_line() const;

  replay::OutlineOptions options_;
  ShownFrame frame_;
  std::vector<replay::OutlineLine> lines_;
  Mode mode_ = Mode::table;
  bool is_paused_ = false;
  bool wants_to_quit_ = false;

  std::size_t selected_ = 0;
  /// The selected line and those that unfold it, which it follows as the ranks change. Empty until
  /// the user chooses one.
  std::vector<replay::LineKey> selected_path_;
  std::size_t first_shown_ = 0;
  std::size_t hidden_columns_ = 0;
  std::size_t first_of_page_ = 0;
  std::size_t body_height_ = 1;
};

}  // namespace lbrsim::cli
