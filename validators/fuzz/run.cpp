#include "validators/fuzz/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

std::string commands_for(const FuzzSettings& settings, const Find& find, const std::string& path) {
  const std::string file = shell_word(path.starts_with('-') ? "./" + path : path);
  if (!settings.subject.stitcher.empty()) {
    return fmt::format(
        "  repeat:  lbrsim run {0} {1} -o {2}.case\n"
        "  explain: lbrsim explain {2}.case --first-wrong {1}\n",
        file, settings.subject.flags(0), find.name());
  }
  return fmt::format(
      "  repeat:  lbrsim fuzz {0} --replay {1}\n"
      "  explain: lbrsim test {0} {1}\n",
      settings.subject.flags(usual_fuzz_timeout_seconds), file);
}

std::string summary_of(const FuzzRun& run, const std::string& folder) {
  std::string text =
      fmt::format("{} failed on {} of {} (model, seed {}{})", run.settings.subject.name(),
                  run.failing.empty() ? "none" : with_separators(run.failing.size()),
                  counted(run.tried, "program"), run.settings.seed,
                  run.shard.count == 1 ? "" : ", shard " + run.shard.text());
  if (!run.finds.empty() && !folder.empty()) {
    text += fmt::format(
        "; {} in {}",
        run.finds.size() == 1 ? "the find is" : fmt::format("{} finds are", run.finds.size()),
        printable(folder));
  }
  return text + "\n";
}

}  // namespace

std::string Find::name() const { return fmt::format("{}-{}", name_of(fault), program); }

bool FuzzRun::keep(Find find) {
  const bool is_new = std::ranges::none_of(finds, [&](const Find& kept) {
    return kept.fault == find.fault && kept.features == find.features &&
           kept.is_simplest == find.is_simplest;
  });
  if (is_new) finds.push_back(std::move(find));
  return is_new;
}

bool FuzzRun::has_enough_finds() const {
  return (!finds.empty() && finds.size() >= settings.max_finds) ||
         std::ranges::any_of(finds, &Find::is_simplest);
}

std::string format_fuzz_report(const FuzzRun& run, const std::string& folder) {
  std::string text;
  for (const Find& find : run.finds) {
    const std::string path = std::filesystem::path(folder) / (find.name() + ".yaml");
    text += fmt::format("{}: {} {}\n", printable(path), run.settings.subject.name(),
                        printable(find.symptom));
    if (find.is_simplest) text += "  This is the simplest program, so no others were tried.\n";
    if (!find.is_fully_shrunk) text += "  The time ran out before it was fully shrunk.\n";
    text += "\n";
    std::istringstream lines(find.scenario);
    for (std::string line; std::getline(lines, line);) text += "    " + printable(line) + "\n";
    text += "\n" + commands_for(run.settings, find, path) + "\n";
  }
  return text + summary_of(run, folder);
}

}  // namespace lbrsim::validators
