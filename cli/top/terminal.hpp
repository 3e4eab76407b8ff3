#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <optional>

#include "cli/top/keys.hpp"
#include "cli/top/rescue.hpp"
#include "cli/top/text_line.hpp"

namespace lbrsim::cli {

struct ScreenSize {
  std::size_t width = 0;
  std::size_t height = 0;
};

/// The whole screen, for as long as this exists. Only its source file knows of ncurses.
class Terminal {
 public:
  /// Throws an InputError if the terminal cannot be drawn on, or has no keyboard.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  static ScreenSize size();
  /// What does not fit is cut off.
  void show(const TextLines& lines) const;
  /// Returns early on a signal.
  std::optional<KeyPress> read_key(std::chrono::milliseconds wait) const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> keyboard_;
  TerminalRescue rescue_;
  bool has_colours_ = false;
};

}  // namespace lbrsim::cli
