#include "tests/support/tmux.hpp"

#include <chrono>
#include <thread>

namespace lbrsim::test {
namespace {

/// Only a failing test waits this long.
constexpr std::chrono::seconds longest_screen_wait{60};

constexpr std::string_view terminal_script_start = R"sh(
cd "$(dirname "$0")"
ulimit -c 0
trap : INT
# For the sanitized build: tests send SIGSEGV and its kin, and ncurses leaks when newterm fails.
echo leak:libtinfo >known-leaks
export ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0:handle_sigbus=0:handle_sigfpe=0
export LSAN_OPTIONS=suppressions=known-leaks:print_suppressions=0
lbrsim() { bash -c 'echo $$ >pid; exec "$LBRSIM" "$@"' lbrsim "$@"; }
echo 'the screen before'
stty -g >modes-before
)sh";
constexpr std::string_view terminal_script_end = R"sh(
status=$?
stty -g >modes-after
echo "ended with $status."
cat
)sh";

}  // namespace

TmuxTerminal::TmuxTerminal(const std::string& line, const Words& arguments) {
  Words words{scratch_.folder / "socket",
              scratch_.write("script", std::string(terminal_script_start) + line +
                                           std::string(terminal_script_end))};
  words.insert(words.end(), arguments.begin(), arguments.end());
  output_of(shell(R"(export LC_ALL=C.UTF-8 TMPDIR=$(dirname "$1")
                     tmux -S "$1" -f /dev/null new-session -d -x 100 -y 30 bash "${@:2}")",
                  words));
}

TmuxTerminal::~TmuxTerminal() {
  execute({"tmux", "-S", scratch_.folder / "socket", "kill-server"});
}

std::string TmuxTerminal::tmux(Words command) const {
  command.insert(command.begin(), {"tmux", "-u", "-S", scratch_.folder / "socket"});
  return output_of(execute(command));
}

void TmuxTerminal::press(Words keys) const {
  keys.insert(keys.begin(), "send-keys");
  tmux(std::move(keys));
}

void TmuxTerminal::signal(const std::string& name) const {
  output_of(shell(R"sh(kill -s "$1" "$(cat "$2")")sh", {name, scratch_.folder / "pid"}));
}

std::string TmuxTerminal::await(const std::function<bool(const std::string&)>& is_expected,
                                const std::string& what) const {
  const auto deadline = std::chrono::steady_clock::now() + longest_screen_wait;
  for (std::string earlier;;) {
    std::string text = screen();
    // Twice in a row, since the first may be half drawn.
    if (is_expected(text) && is_expected(earlier)) return text;
    if (std::chrono::steady_clock::now() > deadline)
      BOOST_FAIL("waited for " << what << ", but the screen is:\n" << text);
    earlier = std::move(text);
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
}

std::string TmuxTerminal::await(const std::string& pattern) const {
  return await([&](const std::string& text) { return has_match(text, pattern); }, pattern);
}

std::string TmuxTerminal::await_no(const std::string& pattern) const {
  return await([&](const std::string& text) { return !text.empty() && !has_match(text, pattern); },
               "no " + pattern);
}

std::string TmuxTerminal::check_restored(int status) const {
  std::string text = await("ended with [0-9]+\\.");
  BOOST_TEST(contains(text, "ended with " + std::to_string(status) + "."));
  BOOST_TEST(contains(text, "the screen before"));
  BOOST_TEST(read_file(scratch_.folder / "modes-after") ==
             read_file(scratch_.folder / "modes-before"));
  BOOST_TEST(tmux({"display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"}) ==
             "0 1 0\n");
  return text;
}

}  // namespace lbrsim::test
