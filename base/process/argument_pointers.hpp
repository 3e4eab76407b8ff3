#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace lbrsim {

/// The array that execve takes. Valid as long as `words` is unchanged.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace lbrsim
