#pragma once

#include <string_view>

namespace lbrsim::cli {

/// For a flag that `command` does not know. Throws an InputError that says so if perf's command of
/// that name has it, so that nobody looks for a slip of the keys.
void refuse_flag_of_perf(std::string_view command, std::string_view flag);

}  // namespace lbrsim::cli
