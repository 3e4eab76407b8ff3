#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::size_t listing_columns = 100;

/// `name`, and then `about` filled into lines that start at column `indent`.
std::string listing_entry(std::string name, std::string about, std::size_t indent) {
  std::ranges::replace(about, '\n', ' ');
  if (!about.empty()) name.resize(indent, ' ');
  return fmt::format(
      "{}\n", fmt::join(wrapped_lines(name + printable(about), listing_columns, indent), "\n"));
}

class ScenariosCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("NAME", name_, false, "Print this scenario's file, to start your own from")
        .candidates = {Candidates::Kind::scenario_name};
    arguments.flag("--names", only_names_, "List only the names");
  }

  ExitCode run() const {
    if (name_.empty()) {
      list();
    } else if (only_names_) {
      throw InputError("--names lists every scenario, and takes no NAME");
    } else {
      print(read_text_file(sim::shipped_scenario_path(name_), sim::limits::file_bytes));
    }
    return ExitCode::success;
  }

 private:
  void list() const {
    const std::vector<std::string> names = sim::shipped_scenario_names();
    std::size_t indent = 0;
    for (const std::string& name : names) indent = std::max(indent, name.size() + 2);
    for (const std::string& name : names) {
      const std::string about =
          only_names_ ? "" : sim::load_scenario(sim::shipped_scenario_path(name)).about;
      print(listing_entry(printable(name), about, indent));
    }
  }

  std::string name_;
  bool only_names_ = false;
};

}  // namespace

Action declare_scenarios(Arguments& arguments) {
  return declare_command<ScenariosCommand>(arguments);
}

}  // namespace lbrsim::cli
