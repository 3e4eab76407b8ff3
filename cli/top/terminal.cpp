#include "cli/top/terminal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "base/errors.hpp"

// Otherwise `erase`, `move` and `clear` would be macros.
#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace lbrsim::cli {
namespace {

/// How long an Escape may be the start of a key's code.
constexpr int escape_delay_milliseconds = 50;

std::FILE* open_keyboard() {
  // Standard input may be the capture.
  std::FILE* file = ::isatty(STDIN_FILENO) != 0
                        ? ::fdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
                        : std::fopen("/dev/tty", "re");
  if (file == nullptr) throw InputError("there is no terminal to read keys from; use --stdio");
  return file;
}

/// Empty if the terminal lacks it. Its delay, as in "$<2>", is left out.
std::string capability(const char* name) {
  const char* codes = ::tigetstr(name);
  const std::string text = codes == nullptr ? "" : codes;
  return text.substr(0, text.find("$<"));
}

attr_t attributes_of(Tone tone, bool has_colours) {
  if (tone == Tone::plain) return A_NORMAL;
  if (tone == Tone::strong) return A_BOLD;
  if (tone == Tone::faint) return A_DIM;
  return has_colours ? static_cast<attr_t>(COLOR_PAIR(static_cast<int>(tone))) : A_NORMAL;
}

/// Draws as much as fits in `room` columns, and returns the room that is left. What the locale
/// cannot show is a question mark, so no control code gets through.
int draw_text(std::string_view text, int room) {
  std::mbstate_t state{};
  while (!text.empty()) {
    wchar_t letter = 0;
    std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    if (length == 0 || length > text.size()) {
      letter = L'?';
      length = 1;
      state = {};
    }
    if (::wcwidth(letter) < 0) letter = L'?';
    if (::wcwidth(letter) > room) return 0;
    room -= ::wcwidth(letter);
    ::waddnwstr(stdscr, &letter, 1);
    text.remove_prefix(length);
  }
  return room;
}

KeyPress::Kind kind_of_key(int code) {
  using Kind = KeyPress::Kind;
  switch (code) {
    case KEY_UP: return Kind::up;
    case KEY_DOWN: return Kind::down;
    case KEY_LEFT: return Kind::left;
    case KEY_RIGHT: return Kind::right;
    case KEY_PPAGE: return Kind::page_up;
    case KEY_NPAGE: return Kind::page_down;
    case KEY_HOME: return Kind::home;
    case KEY_END: return Kind::end;
    case KEY_F(1): return Kind::help;
    case KEY_ENTER:
    case '\n':
    case '\r': return Kind::enter;
    case KEY_BACKSPACE:
    case '\b':
    case '\x7f': return Kind::backspace;
    case '\x1b': return Kind::escape;
    default: return code >= ' ' && code <= 0xff ? Kind::text : Kind::other;
  }
}

}  // namespace

Terminal::Terminal() : keyboard_(open_keyboard(), std::fclose) {
  std::setlocale(LC_CTYPE, "");
  const bool is_known = ::newterm(nullptr, stdout, keyboard_.get()) != nullptr;
  if (!is_known || capability("cup").empty()) {
    if (is_known) ::endwin();
    const char* name = std::getenv("TERM");
    throw InputError(fmt::format("cannot draw on a terminal of type '{}'; set TERM, or use --stdio",
                                 name == nullptr ? "" : name));
  }
  TerminalRescue::set_codes(capability("sgr0") + capability("cnorm") + capability("rmkx") +
                            capability("rmcup"));
  ::cbreak();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(escape_delay_milliseconds);
  ::curs_set(0);
  const char* no_colour = std::getenv("NO_COLOR");
  has_colours_ = ::has_colors() && (no_colour == nullptr || *no_colour == '\0') &&
                 ::start_color() == OK && ::use_default_colors() == OK;
  if (!has_colours_) return;
  ::init_pair(static_cast<short>(Tone::hot), COLOR_RED, -1);
  ::init_pair(static_cast<short>(Tone::warm), COLOR_GREEN, -1);
  ::init_pair(static_cast<short>(Tone::guess), COLOR_CYAN, -1);
}

Terminal::~Terminal() { ::endwin(); }

ScreenSize Terminal::size() {
  return {static_cast<std::size_t>(std::max(COLS, 1)),
          static_cast<std::size_t>(std::max(LINES, 1))};
}

void Terminal::show(const TextLines& lines) const {
  ::werase(stdscr);
  for (int row = 0; row < LINES && row < std::ssize(lines); ++row) {
    const TextLine& line = lines[static_cast<std::size_t>(row)];
    ::wmove(stdscr, row, 0);
    int room = COLS;
    for (const TextSpan& span : line.spans) {
      ::wattrset(stdscr, static_cast<int>(attributes_of(span.tone, has_colours_)));
      if (room > 0) room = draw_text(span.text, room);
    }
    if (line.is_bar) ::mvwchgat(stdscr, row, 0, -1, A_REVERSE, 0, nullptr);
  }
  ::wrefresh(stdscr);
}

std::optional<KeyPress> Terminal::read_key(std::chrono::milliseconds wait) const {
  int code = ::wgetch(stdscr);
  if (code == ERR) {
    pollfd keyboard{::fileno(keyboard_.get()), POLLIN, 0};
    ::poll(&keyboard, 1, static_cast<int>(wait.count()));
    if ((keyboard.revents & (POLLHUP | POLLERR)) != 0) return KeyPress{KeyPress::Kind::hang_up};
    code = ::wgetch(stdscr);
  }
  if (code == ERR) return std::nullopt;
  constexpr int control_l = '\f';
  if (code == control_l) ::clearok(stdscr, true);
  return KeyPress{kind_of_key(code), static_cast<char>(code)};
}

}  // namespace lbrsim::cli
