#pragma once

#include <malloc.h>

#include <memory>

namespace lbrsim::cli {

/// Spares the time that freeing millions of small blocks would take just before the process ends.
/// For one object of each type, whose destructor does nothing that shows outside.
template <typename T>
void keep_until_exit(std::unique_ptr<T> object) {
  // A leak checker sees that it is still held.
  [[maybe_unused]] static T* volatile kept = nullptr;
  kept = object.release();
}

/// The allocator holds on to freed blocks that lie between others, though large ones cannot use
/// them.
inline void return_freed_memory() { ::malloc_trim(0); }

}  // namespace lbrsim::cli
