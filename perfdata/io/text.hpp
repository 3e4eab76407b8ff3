#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lbrsim {

/// Text from outside, made safe to show: control codes, marks that reorder a line and bytes that
/// are not UTF-8 become `\xNN`. The result is valid UTF-8 on one line.
std::string printable(std::string_view text);

/// `text`, which must be printable, as a JSON string with its quotes.
std::string json_string(std::string_view text);

/// One word of a command line that a shell reads back unchanged.
std::string shell_word(std::string_view text);

/// The items of "a, b,c", without blanks around them and without empty ones.
std::vector<std::string_view> split_list(std::string_view list, char separator = ',');
std::string_view trimmed(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_separators(unsigned long long number);

}  // namespace lbrsim
