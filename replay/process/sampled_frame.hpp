#pragma once

#include "binary/unwind/frame_rules.hpp"
#include "perfdata/format/records.hpp"

// What a sample gives an unwinder to start from.

namespace lbrsim::replay {

binary::FrameRegisters sampled_registers(const perfdata::Sample& sample);

/// Empty without the stack pointer, which says where the copy starts.
binary::StackCopy sampled_stack(const perfdata::Sample& sample);

}  // namespace lbrsim::replay
