#pragma once

#include <string>
#include <vector>

#include "base/files/output_file.hpp"
#include "validators/score/case.hpp"

// A case's exact branch counts in print. Both throw an InputError if it has none, and return
// warnings.

namespace lbrsim::validators {

/// A line for each branch, the most taken first, with tabs between its fields. Unless `binary` is
/// empty, only the branches with an end in the file of that path or name.
std::vector<std::string> write_branch_counts(const Case& scored, const std::string& binary,
                                             OutputFile& output);

/// BOLT's pre-aggregated profile of one file; the case's program if `binary` is empty.
std::vector<std::string> write_bolt_profile(const Case& scored, const std::string& binary,
                                            OutputFile& output);

}  // namespace lbrsim::validators
