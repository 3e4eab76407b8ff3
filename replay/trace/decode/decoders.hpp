#pragma once

#include "base/files/bytes.hpp"
#include "replay/trace/decode/pt_queries.hpp"
#include "replay/trace/trace_event.hpp"

// Both need the thread's code. Whatever they cannot decode becomes a gap, and they go on after it.

namespace lbrsim::replay {

/// One buffer. BTS gives only addresses, so each branch's instruction says what kind it is.
void decode_bts(Bytes buffer, const TracedThread& thread, const TraceListener& listener);

/// An unbroken stretch of packets, from its first PSB on.
void decode_pt(Bytes packets, const TracedThread& thread, const TraceListener& listener,
               const PtMachine& machine = {});

inline constexpr std::string_view lost_buffer_reason =
    "the kernel's trace buffer was full, or part of it is missing";

}  // namespace lbrsim::replay
