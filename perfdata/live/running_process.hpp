#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

/// All that /proc lists.
std::vector<pid_t> running_processes();
/// Throws an InputError if there is no such process.
std::vector<pid_t> threads_of(pid_t process);

/// Each line of a file such as /proc/self/maps, with no thread in its stamp.
void read_mappings(const std::string& maps_file, const std::function<void(Mmap)>& take);

/// The records that the kernel would have sent had it watched `process` from its start: a name for
/// each thread, and the executable mappings. There are none for a process that has ended.
void describe_running_process(pid_t process, const std::function<void(const Record&)>& take);

}  // namespace lbrsim::perfdata
