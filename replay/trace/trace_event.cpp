#include "replay/trace/trace_event.hpp"

#include <array>
#include <utility>

namespace lbrsim::replay {

StackRole role_by_name(std::string_view symbol) {
  using enum StackRole;
  static constexpr std::array<std::pair<std::string_view, StackRole>, 8> parts{{
      {"setjmp", sets_jump_buffer},
      {"longjmp", unwinds},
      {"_Unwind_RaiseException", unwinds},
      {"_Unwind_Resume", unwinds},
      {"_Unwind_ForcedUnwind", unwinds},
      {"swapcontext", switches},
      {"setcontext", switches},
      {"jump_fcontext", switches},
  }};
  for (const auto& [part, role] : parts) {
    // A stub only leads to the function that switches.
    if (symbol.find(part) != std::string_view::npos)
      return role == switches && symbol.ends_with("@plt") ? plain : role;
  }
  return plain;
}

std::string_view without_cold_suffix(std::string_view symbol) {
  return symbol.substr(0, symbol.find(".cold"));
}

}  // namespace lbrsim::replay
