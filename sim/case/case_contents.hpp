#pragma once

#include <string>
#include <string_view>

// Tells what lbrsim wrote into a case folder from what a user has added or changed.

namespace lbrsim::sim {

/// The file in which a case lists all else that it was written with.
inline constexpr const char* contents_file = ".contents";

/// The text of that file, for the folder as it is now.
std::string list_contents(const std::string& folder);

/// Throws an InputError unless `folder` is a case, and all in it is as lbrsim wrote it. A source
/// file that holds `kept_source` may have been edited, since the next case will have it too.
void check_case_is_untouched(const std::string& folder, std::string_view kept_source = {});

}  // namespace lbrsim::sim
