#pragma once

#include <string>
#include <string_view>

#include "base/files/folder.hpp"

// The steps by which an output folder appears whole, or not at all.

namespace lbrsim {

/// Whether writing to `destination` would replace anything. Throws an InputError if it is a file;
/// `content` names what it is wanted for, as in "a case".
bool is_occupied(const std::string& destination, std::string_view content);

/// The absolute path, with its parent in place. A symbolic link to a folder stays a link.
std::string prepare_destination(const std::string& destination);

/// `folder` is within `staging`, which is beside `destination`. What it replaces ends up there.
void move_into_place(const std::string& folder, const std::string& destination,
                     const TemporaryFolder& staging);

}  // namespace lbrsim
