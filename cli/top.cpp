#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/filter_flags.hpp"
#include "cli/common/resolver_flags.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "cli/top/help.hpp"
#include "cli/top/source_flags.hpp"
#include "cli/top/views.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::size_t printed_rows = 20;

class TopCommand {
 public:
  void declare(Arguments& arguments) {
    source_.declare(arguments);
    stitcher_.declare(arguments);
    declare_depth_flags(arguments, settings_.resolver);
    declare_gap_flag(arguments, settings_.resolver);
    declare_search_flags(arguments, settings_.resolver.search);
    declare_demangling(arguments, settings_.resolver.search);
    declare_thread_flags(arguments, settings_.filter, "-t,--tid", "--comm,--comms");
    declare_code_flags(arguments, settings_.code_filter, "--dsos", "--symbols");
    declare_view(arguments);
    arguments.footer(fmt::format("In the terminal, ? lists the keys.\n\n{}", top_limits_help));
  }

  ExitCode run() {
    complete_settings();
    const bool is_in_terminal = !stdio_ && ::isatty(STDOUT_FILENO) != 0;
    outline_.most_rows = rows_.value_or(is_in_terminal ? outline_.most_rows : printed_rows);
    defer_interrupts();
    watch(is_in_terminal);
    return ExitCode::success;
  }

 private:
  void declare_view(Arguments& arguments) {
    constexpr std::uint64_t most = 1'000'000'000;
    arguments.flag("--stdio", stdio_,
                   "Print frames as plain text (the default without a terminal)");
    arguments.count("--frames", frames_, 1, most, "Stop after this many frames");
    arguments.option("-d,--delay", "TIME", "The length of a frame (default: 1s)",
                     [this](const std::string& text) {
                       settings_.frame_length = std::chrono::round<std::chrono::nanoseconds>(
                           duration_in(text, std::chrono::hours(1)));
                     });
    arguments.percentage("--decay", decay_,
                         "The weight that samples lose each frame (default: 12.5)");
    arguments.flag("-z,--zero", zero_, "Show each frame's samples alone: --decay 100");
    arguments.flag("--children,--no-children", outline_.children,
                   "Rank with callees and show them (default), or show callers");
    arguments.list("-s,--sort", "KEY,...", {"comm", "pid", "dso", "symbol"},
                   "The columns that tell rows apart", [this](const std::string& list) {
                     settings_.row_keys = replay::RowKeys::parse(list);
                   });
    arguments.count("-E,--entries", rows_, 1, most, "Show this many rows (default: 20 as text)");
    arguments.option("--percent-limit", "PERCENT", "Hide rows and branches below this",
                     [this](const std::string& text) {
                       outline_.row_limit = outline_.branch_limit = percentage_in(text);
                     });
  }

  void complete_settings() {
    using CallGraph = SourceFlags::CallGraph;
    settings_.resolver.stitcher = stitcher_.name();
    check_min_confidence(settings_.resolver.settings.min_confidence, {stitcher_.name()});
    // A capture has its mode already, and is refused if that is another.
    const replay::StitcherDescriptor& stitcher = settings_.resolver.stitcher_traits();
    const auto call_graph = source_.call_graph();
    settings_.needs_lbr_call_stacks = call_graph == CallGraph::lbr;
    const bool may_have_stacks = call_graph
                                     ? call_graph == CallGraph::fp || call_graph == CallGraph::dwarf
                                     : source_.asks_for_stacks();
    const bool is_met = settings_.needs_lbr_call_stacks || (!call_graph && source_.is_capture()) ||
                        (stitcher.gathers_evidence && may_have_stacks);
    if (stitcher.adds_frames && !is_met) {
      throw InputError(stitcher.gathers_evidence
                           ? "--stitch must be used with --call-graph lbr, dwarf or fp"
                           : "--stitch-lbr must be used with --call-graph lbr");
    }
    source_.complete();
    settings_.event = source_.shown_event();
    settings_.needs_plain_branches = source_.wants_plain_branches();
    settings_.keeps_chains = source_.call_graph() != CallGraph::none;
    if (zero_ && decay_) throw InputError("give either --zero or --decay, not both");
    if (zero_) settings_.decay = 1;
    if (decay_) settings_.decay = *decay_ / 100;
  }

  void watch(bool is_in_terminal) {
    validators::LiveAccuracy* const accuracy = source_.has_truth() ? &accuracy_ : nullptr;
    replay::LiveSession session(source_.open(is_in_terminal), settings_, accuracy);
    // A source that cannot start says so on the ordinary screen.
    while (!session.has_started()) {
      session.work(std::chrono::milliseconds(50));
      throw_if_interrupted();
    }
    const auto view = is_in_terminal ? browse_frames : print_frames;
    try {
      view(session, accuracy, outline_, frames_.value_or(~std::uint64_t{0}));
    } catch (const Interrupted&) {
      // Ctrl-C is an ordinary way to end a view.
      warn(session.warnings());
      throw;
    }
    warn(session.warnings());
  }

  SourceFlags source_;
  StitcherChoice stitcher_{replay::stitcher_name::none};
  replay::SessionSettings settings_;
  validators::LiveAccuracy accuracy_;
  replay::OutlineOptions outline_;
  bool stdio_ = false;
  bool zero_ = false;
  std::optional<double> decay_;
  std::optional<std::uint64_t> frames_;
  std::optional<std::uint64_t> rows_;
};

}  // namespace

Action declare_top(Arguments& arguments) { return declare_command<TopCommand>(arguments); }

}  // namespace lbrsim::cli
