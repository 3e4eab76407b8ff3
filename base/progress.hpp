#pragma once

#include <functional>

namespace lbrsim {

/// Told now and then what share of a long job is done. It cancels the job by throwing.
using Progress = std::function<void(double share)>;

}  // namespace lbrsim
