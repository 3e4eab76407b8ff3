#pragma once

#include <vector>

#include "cli/common/arguments.hpp"

namespace lbrsim::cli {

/// Each with flags of its own, not yet parsed.
std::vector<CommandUsage> all_commands();

// Each is in the file of its name.

Action declare_run(Arguments& arguments);
Action declare_trace(Arguments& arguments);
Action declare_record(Arguments& arguments);
Action declare_validate(Arguments& arguments);
Action declare_test(Arguments& arguments);
Action declare_score(Arguments& arguments);
Action declare_truth(Arguments& arguments);
Action declare_explain(Arguments& arguments);
Action declare_script(Arguments& arguments);
Action declare_report(Arguments& arguments);
Action declare_top(Arguments& arguments);
Action declare_inject(Arguments& arguments);
Action declare_doctor(Arguments& arguments);
Action declare_sweep(Arguments& arguments);
Action declare_fuzz(Arguments& arguments);
Action declare_merge(Arguments& arguments);
Action declare_scenarios(Arguments& arguments);
Action declare_manual(Arguments& arguments);
Action declare_completion(Arguments& arguments);

}  // namespace lbrsim::cli
