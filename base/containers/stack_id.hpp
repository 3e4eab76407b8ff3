#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lbrsim {

/// A whole call stack, as a node of a StackTree.
enum class StackId : std::uint32_t {};
inline constexpr StackId empty_stack{};

/// The position that a typed id has in its table.
template <typename Id>
  requires std::is_enum_v<Id>
constexpr std::size_t index(Id id) {
  return static_cast<std::size_t>(id);
}

}  // namespace lbrsim
