#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "perfdata/format/records.hpp"

namespace lbrsim::replay {

/// The column `uregs`: " ABI:2    SP:0x7ffc1000 ".
class RegisterText {
 public:
  /// `arch` is the capture's.
  explicit RegisterText(std::string_view arch);

  /// A kernel thread has no such registers, and gets nothing.
  void append(const perfdata::Sample& sample, std::string& text) const;

 private:
  std::vector<std::string> names_;  // by bit
};

}  // namespace lbrsim::replay
