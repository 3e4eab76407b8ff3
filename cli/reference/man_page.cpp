#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text/text.hpp"
#include "cli/reference/writers.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::string_view man_head = R"(.nh
.ad l
.SH NAME
lbrsim \- simulate, replay and score Last Branch Record call stacks
.SH SYNOPSIS
.B lbrsim
.I COMMAND
.RI [ OPTION ]...
.RI [ OPERAND ]...
.br
.B lbrsim
.RI [ COMMAND ]
.B \-\-help
.br
.B lbrsim \-\-version
.SH DESCRIPTION
Intel's Last Branch Record (LBR) holds only the innermost 16 or 32 calls of a stack.
A stitcher tries to recover the others.
.B lbrsim
runs a scenario on a model of the CPU, a program under emulation, or a program on the hardware.
Each gives a case folder: a perf.data file, the binaries and the true stacks.
It then replays the capture through each stitcher, and scores the answers against the truth.
.PP
.BR script ,
.BR report ,
.B top
and
.B inject
also work on any capture from
.BR perf\-record (1).
Results go to standard output, and progress and warnings to standard error.
.SH COMMANDS
)";

constexpr std::string_view man_tail = R"(.SH EXIT STATUS
.TP
.B 0
Success.
.TP
.B 1
An expectation or a threshold failed.
.TP
.B 2
Bad input or usage.
.TP
.B 77
The hardware or the tool that is needed is absent.
.SH ENVIRONMENT
.TP
.B TMPDIR
Where temporary files go, and cases that are not kept.
.SH FILES
.TP
.I ~/.debug
perf's build\-id cache, which is searched for binaries.
.TP
.IB PREFIX /share/lbrsim/scenarios
The scenarios that can be given by name.
.TP
.IB PREFIX /share/doc/lbrsim
The whole manual.
.SH EXAMPLES
.EX
lbrsim run deep
lbrsim trace \-o ls.case \-\- ls \-l
lbrsim report \-i perf.data \-\-stitch safe
.EE
.SH SEE ALSO
.BR perf\-record (1),
.BR perf\-report (1),
.BR perf\-script (1)
)";

/// One line of text. It starts with \&, so that a dot there is not a request.
std::string roff_text(std::string_view line) {
  return "\\&" +
         absl::StrReplaceAll(std::string(line), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string roff_font(char font, std::string_view text) {
  return fmt::format("\\f{}{}\\fR", font, roff_text(text));
}

std::string man_entry(const std::string& tag, const std::string& help) {
  return fmt::format(".TP\n{}\n{}\n", tag, roff_text(absl::StrReplaceAll(help, {{"\n", " "}})));
}

std::string man_synopsis(const CommandUsage& command) {
  std::string line = roff_font('B', "lbrsim " + command.name);
  if (!command.options.empty()) line += " [" + roff_font('I', "OPTION") + "]...";
  if (const auto& operand = command.operand) {
    std::string word = roff_font('I', operand->name);
    if (operand->is_command()) word.insert(0, roff_font('B', "-- "));
    line += fmt::format(fmt::runtime(operand->is_required ? " {}{}" : " [{}]{}"), word,
                        operand->repeats ? "..." : "");
  }
  return line;
}

std::string man_section(const CommandUsage& command) {
  std::string text = fmt::format(".SS {}\n{}\n.PP\n{}.\n", command.name, man_synopsis(command),
                                 roff_text(command.summary));
  if (const auto& operand = command.operand)
    text += man_entry(roff_font('I', operand->name), operand->help);
  for (const OptionUsage& option : command.options) {
    std::string tag = roff_font('B', fmt::format("{}", fmt::join(option.names, ", ")));
    if (!option.value.empty()) tag += " " + roff_font('I', option.value);
    text += man_entry(tag, option.help);
  }
  if (command.footer.empty()) return text;
  text += ".PP\n";
  for (const std::string_view line : split_list(command.footer, '\n'))
    text += roff_text(line) + "\n";
  return text;
}

}  // namespace

std::string man_page(std::span<const CommandUsage> commands) {
  // It has no date, so that a build can be reproduced.
  std::string page = fmt::format(".TH LBRSIM 1 \"\" \"lbrsim {}\"\n{}", sim::version(), man_head);
  for (const CommandUsage& command : commands) page += man_section(command);
  return page.append(man_tail);
}

}  // namespace lbrsim::cli
