#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <numeric>
#include <sstream>
#include <stdexcept>

#include "tests/corpus/corpus.hpp"
#include "tests/corpus/runs.hpp"

namespace lbrsim::corpus {
namespace {

/// With this, `best` gives its likeliest stack wherever it has any.
constexpr double boldest_confidence = 0.01;

/// By program, then by seed.
using Results = std::vector<std::vector<Figures>>;

struct Column {
  std::string_view title;
  const Results* results = nullptr;
  double Figures::* figure = nullptr;

  bool is_harm() const {
    return figure == &Figures::wrong || figure == &Figures::profile_error ||
           figure == &Figures::unscored;
  }
  /// Wrong stacks are those of the worst seed; all else is the mean.
  double of(std::size_t program) const {
    double sum = 0;
    double most = 0;
    for (const Figures& figures : (*results)[program]) {
      sum += figures.*figure;
      most = std::max(most, figures.*figure);
    }
    return figure == &Figures::wrong ? most : sum / static_cast<double>((*results)[program].size());
  }
  std::string cell(double value) const {
    return fmt::format(" {:.{}f} |", value, figure == &Figures::wrong ? 2 : 1);
  }
};

Results measure_all(const std::string& work, const Run& like, unsigned seeds = seed_count,
                    std::span<const Program> chosen = programs) {
  std::vector<Run> runs;
  for (const Program& program : chosen) {
    for (unsigned seed = 1; seed <= seeds; ++seed)
      runs.emplace_back(like).folder = folder_of(work, program, seed);
  }
  std::vector<Figures> figures = measure(runs);
  Results results(chosen.size());
  for (std::size_t number = 0; number < figures.size(); ++number)
    results[number / seeds].push_back(std::move(figures[number]));
  return results;
}

std::string table(const std::vector<Column>& columns, std::span<const Program> shown = programs) {
  const auto row = [&](const std::string& name,
                       const std::function<std::string(const Column&)>& cell) {
    std::string text = "| " + name + " |";
    for (const Column& column : columns) text += cell(column);
    return text + "\n";
  };
  const auto rows = [&](bool are_managed) {
    std::string text;
    for (std::size_t number = 0; number < shown.size(); ++number) {
      const Program& program = shown[number];
      if (program.is_managed != are_managed) continue;
      text += row(fmt::format("{}{}", program.name, program.is_fitted ? " †" : ""),
                  [&](const Column& column) { return column.cell(column.of(number)); });
    }
    return text;
  };
  const auto values_of = [&](const Column& column, bool has_fitted) {
    std::vector<double> values;
    for (std::size_t number = 0; number < shown.size(); ++number) {
      if (!shown[number].is_managed && (has_fitted || !shown[number].is_fitted))
        values.push_back(column.of(number));
    }
    return values;
  };
  const auto mean = [&](const std::string& name, bool has_fitted) {
    return row(name, [&](const Column& column) {
      const std::vector<double> values = values_of(column, has_fitted);
      return column.cell(std::reduce(values.begin(), values.end()) /
                         static_cast<double>(values.size()));
    });
  };
  const auto worst = [&](const Column& column) {
    const auto [least, most] = std::ranges::minmax(values_of(column, true));
    return column.cell(column.is_harm() ? most : least);
  };
  std::string rule = "|---|";
  for (std::size_t left = columns.size(); left > 0; --left) rule += "--:|";
  const bool has_fitted = std::ranges::any_of(shown, &Program::is_fitted);
  return row("Program", [](const Column& column) { return fmt::format(" {} |", column.title); }) +
         rule + "\n" + rows(false) + mean("**Mean**", true) +
         (has_fitted ? mean("Mean of those without †", false) : "") + row("**Worst**", worst) +
         rows(true);
}

/// Of the first seed: a row for each program that is often wrong or cut, and the mean of all.
std::string failures(const Results& best, const Results& boldest,
                     std::span<const Program> shown = programs) {
  constexpr double least_wrong = 1;
  constexpr double most_whole = 85;
  std::string text =
      "| Program | Wrong: in an entry | from the leaf | from the root | Stops: in a recursion | at "
      "an unrecorded call | among callers | Boldest: whole | wrong | Commonest stop |\n"
      "|---|--:|--:|--:|--:|--:|--:|--:|--:|---|\n";
  std::array<double, 8> means{};
  const auto count = std::ranges::count(shown, false, &Program::is_managed);
  for (std::size_t number = 0; number < shown.size(); ++number) {
    if (shown[number].is_managed) continue;
    const Figures& own = best[number].front();
    const Figures& bold = boldest[number].front();
    const std::array cells{own.wrong_in_entry,
                           own.wrong_from_leaf,
                           own.wrong_from_root,
                           own.stops_in_recursion,
                           own.stops_at_unrecorded,
                           own.stops_among_callers,
                           bold.whole,
                           bold.wrong};
    for (std::size_t cell = 0; cell < cells.size(); ++cell)
      means.at(cell) += cells.at(cell) / static_cast<double>(count);
    if (own.stops.empty() || (own.wrong < least_wrong && own.whole > most_whole)) continue;
    const auto& [stop, share] =
        *std::ranges::max_element(own.stops, {}, [](const auto& pair) { return pair.second; });
    text += fmt::format("| {} | {:.1f} | {:.1f}% `{}` |\n", shown[number].name,
                        fmt::join(cells, " | "), share, stop);
  }
  return text + fmt::format("| **Mean of all** | {:.1f} | |\n", fmt::join(means, " | "));
}

void publish(const std::string& page, const std::string& marker, const std::string& content) {
  std::ostringstream old;
  old << std::ifstream(page).rdbuf();
  std::string text = old.str();
  const std::string opening = "<!-- " + marker + " -->\n";
  const std::size_t start = text.find(opening);
  const std::size_t end = text.find("<!-- end -->", start);
  if (end == std::string::npos) throw std::runtime_error(page + " has no place for " + marker);
  text.replace(start, end - start, opening + content);
  if (!(std::ofstream(page) << text).flush()) throw std::runtime_error("cannot write " + page);
}

void publish_anchored(const std::string& work, const std::string& page) {
  using F = Figures;
  const Results safe = measure_all(work, {.stitcher = "safe", .has_anchors = true});
  const Results best = measure_all(work, {.stitcher = "best", .has_anchors = true});
  const Results held =
      measure_all(work, {.stitcher = "best", .has_anchors = true, .holds_out = true}, 1);
  publish(page, "anchored",
          table({{"`safe`: wrong", &safe, &F::wrong},
                 {"recall", &safe, &F::recall},
                 {"`best`: whole", &best, &F::whole},
                 {"wrong", &best, &F::wrong},
                 {"recall", &best, &F::recall},
                 {"profile error", &best, &F::profile_error},
                 {"Held-out anchors, `best`: whole", &held, &F::whole},
                 {"wrong", &held, &F::wrong}}));
}

void publish_frame_pointers(const std::string& work, const std::string& page) {
  using F = Figures;
  const auto plain = [&](const char* stitcher, bool has_chain) {
    return measure_all(
        work, {.stitcher = stitcher, .has_stack_pointer = false, .has_frame_chain = has_chain},
        seed_count, framed_programs);
  };
  const Results bare = plain("best", false);
  const Results best = plain("best", true);
  const Results safe = plain("safe", true);
  const Results advised = measure_all(work, {.stitcher = "best"}, seed_count, framed_programs);
  publish(page, "frame-pointers",
          table({{"Chain withheld, `best`: whole", &bare, &F::whole},
                 {"wrong", &bare, &F::wrong},
                 {"`best`: whole", &best, &F::whole},
                 {"wrong", &best, &F::wrong},
                 {"`safe`: whole", &safe, &F::whole},
                 {"wrong", &safe, &F::wrong},
                 {"Advised, `best`: whole", &advised, &F::whole},
                 {"wrong", &advised, &F::wrong}},
                framed_programs));
}

void publish_held_out(const std::string& work, const std::string& page) {
  using F = Figures;
  const auto both = [&](Run run) {
    Results truth = measure_all(work, run, 1);
    run.holds_out = true;
    return std::pair(measure_all(work, run, 1), std::move(truth));
  };
  const auto [held_safe, safe] = both({.stitcher = "safe"});
  const auto [held_best, best] = both({.stitcher = "best"});
  const auto [held_bare, bare] = both({.stitcher = "safe", .has_binaries = false});
  publish(page, "held-out",
          table({{"`safe` wrong: held out", &held_safe, &F::wrong},
                 {"true", &safe, &F::wrong},
                 {"`best` wrong: held out", &held_best, &F::wrong},
                 {"true", &best, &F::wrong},
                 {"`best` whole: held out", &held_best, &F::whole},
                 {"true", &best, &F::whole},
                 {"No binaries, `safe` wrong: held out", &held_bare, &F::wrong},
                 {"true", &bare, &F::wrong}}));
}

}  // namespace

void write_copies_table(const std::string& work, const std::string& page) {
  using F = Figures;
  std::vector<Program> recorded{{"cc1plus_O1"}};
  for (const Program& program : programs) {
    if (!program.is_managed) recorded.push_back({program.name});
  }
  recorded.insert(recorded.end(), recorded_programs.begin(), recorded_programs.end());
  const Results cut = measure_all(work, {.stitcher = "none"}, 1, recorded);
  const Results safe = measure_all(work, {.stitcher = "safe"}, 1, recorded);
  const Results best = measure_all(work, {.stitcher = "best"}, 1, recorded);
  const Results anchored =
      measure_all(work, {.stitcher = "best", .has_anchors = true}, 1, recorded);
  publish(page, "copies",
          table({{"Unscored", &cut, &F::unscored},
                 {"As cut: whole", &cut, &F::whole},
                 {"recall", &cut, &F::recall},
                 {"`safe`: wrong", &safe, &F::wrong},
                 {"recall", &safe, &F::recall},
                 {"`best`: whole", &best, &F::whole},
                 {"wrong", &best, &F::wrong},
                 {"recall", &best, &F::recall},
                 {"With anchors, `best`: whole", &anchored, &F::whole},
                 {"wrong", &anchored, &F::wrong}},
                recorded));
  const Results boldest =
      measure_all(work, {.stitcher = "best", .min_confidence = boldest_confidence}, 1, recorded);
  publish(page, "copies-failures", failures(best, boldest, recorded));
}

void write_tables(const std::string& work, const std::string& page) {
  using F = Figures;
  const Results ring = measure_all(work, {.stitcher = "none"});
  std::vector<Results> sparse;
  for (const bool is_advised : {true, false}) {
    const std::string name = is_advised ? "advised" : "plain";
    const Results safe = measure_all(work, {.stitcher = "safe", .has_stack_pointer = is_advised});
    const Results best = measure_all(work, {.stitcher = "best", .has_stack_pointer = is_advised});
    publish(page, name,
            table({{"Ring: wrong", &ring, &F::wrong},
                   {"recall", &ring, &F::recall},
                   {"`safe`: wrong", &safe, &F::wrong},
                   {"recall", &safe, &F::recall},
                   {"`best`: whole", &best, &F::whole},
                   {"wrong", &best, &F::wrong},
                   {"recall", &best, &F::recall},
                   {"profile error", &best, &F::profile_error},
                   {"right at 0.99", &best, &F::confident_right}}));
    const Results boldest = measure_all(
        work,
        {.stitcher = "best", .has_stack_pointer = is_advised, .min_confidence = boldest_confidence},
        1);
    publish(page, name + "-failures", failures(best, boldest));
    sparse.push_back(measure_all(
        work, {.stitcher = "safe", .has_stack_pointer = is_advised, .most_samples = few_samples}));
  }
  const Results sparse_best =
      measure_all(work, {.stitcher = "best", .most_samples = few_samples}, 1);
  const Results past = measure_all(work, {.stitcher = "best", .past_only = true}, 1);
  const Results bare = measure_all(work, {.stitcher = "safe", .has_binaries = false}, 1);
  publish(page, "harder",
          table({{"Few, `safe`: wrong", &sparse.at(0), &F::wrong},
                 {"recall", &sparse.at(0), &F::recall},
                 {"Few, plain, `safe`: wrong", &sparse.at(1), &F::wrong},
                 {"recall", &sparse.at(1), &F::recall},
                 {"Few, `best`: whole", &sparse_best, &F::whole},
                 {"wrong", &sparse_best, &F::wrong},
                 {"Past only, `best`: whole", &past, &F::whole},
                 {"wrong", &past, &F::wrong},
                 {"No binaries, `safe`: wrong", &bare, &F::wrong},
                 {"recall", &bare, &F::recall}}));
  publish_anchored(work, page);
  publish_frame_pointers(work, page);
  publish_held_out(work, page);
}

}  // namespace lbrsim::corpus
