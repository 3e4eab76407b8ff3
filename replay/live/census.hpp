#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>
#include <vector>

#include "perfdata/format/records.hpp"

namespace lbrsim::replay {

/// Who is alive and what they have mapped: all that a new resolver needs to take over in mid-run.
class Census {
 public:
  void note(const perfdata::Record& record);
  /// The records that bring a resolver up to date.
  void describe(const std::function<void(const perfdata::Record&)>& take) const;
  /// Drops mappings that were replaced, and the longest unseen threads if exits must have been
  /// lost.
  void tidy();

  /// Differs for each process and after each exec; 0 if the process has ended, or if the thread's
  /// id has passed to another.
  std::uint64_t program_of(const perfdata::Stamp& thread) const;

 private:
  struct Mapped {
    perfdata::Mmap record;
    std::string path;
  };
  struct LivingProcess {
    std::vector<Mapped> mappings;  // oldest first
    std::uint64_t program = 0;
    std::size_t thread_count = 0;
  };
  struct LivingThread {
    std::uint32_t pid = 0;
    std::string name;
    std::uint64_t last_seen = 0;
  };

  LivingThread& enter(const perfdata::Stamp& thread);
  void leave(std::uint32_t tid);
  void note_fork(const perfdata::Fork& fork);
  static void drop_replaced(std::vector<Mapped>& mappings);

  absl::flat_hash_map<std::uint32_t, LivingThread> threads_;
  absl::flat_hash_map<std::uint32_t, LivingProcess> processes_;
  std::vector<Mapped> kernel_;
  absl::flat_hash_map<std::uint64_t, perfdata::KernelSymbol> kernel_symbols_;  // by start
  std::uint64_t record_count_ = 0;
};

}  // namespace lbrsim::replay
