#include "replay/script/register_text.hpp"

#include <fmt/format.h>

#include <iterator>

#include "base/text/text.hpp"

namespace lbrsim::replay {

RegisterText::RegisterText(std::string_view arch) {
  constexpr std::size_t numbered_on_arm = 30;
  constexpr std::size_t mask_bits = 64;
  std::string_view named;
  if (arch == "aarch64" || arch == "arm64") {
    while (names_.size() < numbered_on_arm) names_.push_back(fmt::format("x{}", names_.size()));
    named = "lr sp pc";
  } else if (arch.empty() || arch.starts_with("x86") || arch.ends_with("86")) {
    named = "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8 R9 R10 R11 R12 R13 R14 R15";
  }
  for (const std::string_view name : split_list(named, ' ')) names_.emplace_back(name);
  while (names_.size() < mask_bits) names_.push_back(fmt::format("reg{}", names_.size()));
}

void RegisterText::append(const perfdata::Sample& sample, std::string& text) const {
  if (sample.registers.empty()) return;
  const auto out = std::back_inserter(text);
  fmt::format_to(out, " ABI:{} ", sample.register_abi);
  std::uint64_t left = sample.register_mask;
  for (const std::uint64_t value : sample.registers) {
    fmt::format_to(out, "{:>5}:{:#x} ", names_.at(static_cast<std::size_t>(std::countr_zero(left))),
                   value);
    left &= left - 1;
  }
}

}  // namespace lbrsim::replay
