#pragma once

#include "perfdata/format/metadata.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/sampling.hpp"

namespace lbrsim::sim {

/// What perf asks for beside a stack copy: all registers but ds, es, fs and gs.
inline constexpr std::uint64_t unwinding_registers = 0xff'0fff;

/// The events that `perf record` would open, and the rest of its header. `sampling` is settled.
perfdata::Metadata capture_header(const CpuModel& cpu, const Sampling& sampling,
                                  unsigned cpu_count);

/// The anchors' event follows those of the CPU's PMUs.
inline std::uint32_t anchor_event(const CpuModel& cpu) { return cpu.hybrid ? 2 : 1; }

}  // namespace lbrsim::sim
