#pragma once

#include <cstdint>

namespace lbrsim::cli {

struct KeyPress {
  enum class Kind : std::uint8_t {
    /// One byte of what was typed.
    text,
    up,
    down,
    left,
    right,
    page_up,
    page_down,
    home,
    end,
    enter,
    escape,
    backspace,
    help,
    /// Nothing to do but to draw again, as after a resize.
    other,
    /// The terminal is gone.
    hang_up,
  };

  Kind kind = Kind::other;
  char byte = 0;
};

}  // namespace lbrsim::cli
