#include "cli/top/views.hpp"

#include "cli/common/console.hpp"
#include "cli/top/browser.hpp"

namespace lbrsim::cli {
namespace {

using SessionOutcome = replay::LiveSession::Outcome;
using std::chrono::milliseconds;

constexpr milliseconds idle_wait{50};
/// In the terminal, a light row still has a tree to open.
constexpr double browsed_limit_within_row = 0.01;

/// Says when to show samples whose frame has not ended: at the start, and when a pipe falls silent
/// or the model is slower than it should be.
class EarlyRefresh {
 public:
  explicit EarlyRefresh(std::chrono::nanoseconds frame_length) : frame_length_(frame_length) {}

  bool is_due(std::uint64_t sample_count) const {
    const std::chrono::nanoseconds patience = shown_count_ == 0 ? first_wait : 2 * frame_length_;
    return sample_count != shown_count_ && Clock::now() - shown_time_ > patience;
  }
  void note_shown(std::uint64_t sample_count) {
    shown_count_ = sample_count;
    shown_time_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::nanoseconds first_wait = milliseconds(200);

  std::chrono::nanoseconds frame_length_;
  std::uint64_t shown_count_ = 0;
  Clock::time_point shown_time_ = Clock::now();
};

ShownFrame shown_frame(replay::LiveSession& session, const validators::LiveAccuracy* accuracy) {
  ShownFrame frame{session.frame()};
  if (accuracy != nullptr && (!frame.stitcher.empty() || accuracy->has_frame_chains))
    frame.accuracy = *accuracy;
  return frame;
}

}  // namespace

void print_frames(replay::LiveSession& session, const validators::LiveAccuracy* accuracy,
                  replay::OutlineOptions options, std::uint64_t most_frames) {
  options.unfolding = replay::Unfolding::all_open;
  std::uint64_t printed_samples = 0;
  for (std::uint64_t frames = 0; frames < most_frames;) {
    const SessionOutcome outcome = session.work(idle_wait);
    throw_if_interrupted();
    const bool has_ended = outcome == SessionOutcome::source_ended;
    const bool has_rest = has_ended && (frames == 0 || session.sample_count() > printed_samples);
    if (outcome == SessionOutcome::frame_ended || has_rest) {
      print(plain_frame(shown_frame(session, accuracy), options, ++frames));
      printed_samples = session.sample_count();
    }
    if (has_ended) return;
  }
}

void browse_frames(replay::LiveSession& session, const validators::LiveAccuracy* accuracy,
                   replay::OutlineOptions options, std::uint64_t most_frames) {
  options.branch_limit_within_row = browsed_limit_within_row;
  Browser browser(std::move(options));
  const Terminal terminal;
  EarlyRefresh early_refresh(session.frame_length());
  bool is_frame_stale = true;
  bool has_ended = false;
  for (std::uint64_t frames = 0; frames < most_frames && !browser.wants_to_quit();) {
    const SessionOutcome outcome = session.work({});
    if (outcome == SessionOutcome::frame_ended) ++frames;
    const bool ends_now =
        outcome == SessionOutcome::source_ended && !std::exchange(has_ended, true);
    is_frame_stale = is_frame_stale || ends_now || outcome == SessionOutcome::frame_ended ||
                     early_refresh.is_due(session.sample_count());
    if (is_frame_stale && !browser.is_paused()) {
      is_frame_stale = false;
      early_refresh.note_shown(session.sample_count());
      browser.set_frame(shown_frame(session, accuracy));
      terminal.show(browser.screen(Terminal::size()));
    }

    const bool has_work = outcome == SessionOutcome::busy || outcome == SessionOutcome::frame_ended;
    bool was_pressed = false;
    for (milliseconds wait = has_work ? milliseconds() : idle_wait; !browser.wants_to_quit();
         wait = {}) {
      const auto key = terminal.read_key(wait);
      if (!key) break;
      browser.press(*key);
      was_pressed = true;
    }
    throw_if_interrupted();
    if (!was_pressed) continue;
    session.pause(browser.is_paused());
    terminal.show(browser.screen(Terminal::size()));
  }
}

}  // namespace lbrsim::cli
