#pragma once

#include <linux/perf_event.h>

#include <string>

namespace lbrsim::perfdata {

/// The fields that are not zero, as in perf 6.1's header: ", size = 128, disabled = 1".
std::string attr_text(const perf_event_attr& attr);

}  // namespace lbrsim::perfdata
