#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lbrsim {

using Choices = std::span<const std::string_view>;

/// The position of `word` among `choices`, whatever its case and with or without spaces, hyphens
/// and underscores.
std::optional<std::size_t> find_choice(std::string_view word, Choices choices);

/// "unknown CPU 'skylak'; did you mean 'skylake'?", or else a list of what there is.
std::string unknown_choice_message(std::string_view what, std::string_view word, Choices choices);

/// Like `find_choice`, but throws an InputError with that message.
std::size_t choose(std::string_view what, std::string_view word, Choices choices);

}  // namespace lbrsim
