#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "perfdata/format/records.hpp"
#include "replay/process/memory_map.hpp"

namespace lbrsim::replay {

class ModuleSet;

/// Unlike a thread id, never used twice in one capture.
enum class ThreadSerial : std::uint64_t {};

struct Process {
  /// Shared with the parent until either of them maps something.
  std::shared_ptr<MemoryMap> memory;
  /// Changes with each exec, and passes through fork: what has one number has one stack layout.
  std::uint64_t image = 0;
  std::size_t thread_count = 0;
  /// The first file that it mapped.
  const binary::Module* program = nullptr;
  /// What it had mapped before its execs; null if nothing.
  std::shared_ptr<const binary::AddressSpace> before_exec;
};

struct Thread {
  ThreadSerial serial{};
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string name;  // printable
  std::shared_ptr<Process> process;
  /// It is on the stack that a new thread got: its own, or that of the thread that forked it.
  bool is_worker = false;

  MemoryMap& memory() const { return *process->memory; }
};

/// Follows threads and their address spaces through fork, exec, exit and the reuse of ids.
class ThreadTable {
 public:
  using Forget = std::function<void(ThreadSerial)>;

  /// `forget` is told when a thread is gone for good.
  ThreadTable(Locations& locations, Forget forget)
      : locations_(&locations), forget_(std::move(forget)) {}

  /// Makes the thread if it is new. The reference lasts until the next change to the table.
  Thread& find(std::uint32_t pid, std::uint32_t tid);

  /// Printable; made up for a thread that has none, or is not known.
  std::string name_of(std::uint32_t tid) const;

  /// Takes note of a mapping in user space, a name, an exec, a fork or an exit, and of nothing
  /// else.
  void follow(const perfdata::Record& record, ModuleSet& modules, bool exec_keeps_mappings = false);

  /// Back to the start, after which the same records give the same serials.
  void clear() { *this = ThreadTable(*locations_, forget_); }
  std::size_t size() const { return threads_.size(); }

 private:
  void fork(const perfdata::Fork& record);
  void exec(const perfdata::Stamp& record);
  void exit(const perfdata::Exit& record);
  void map(const perfdata::Mmap& record, ModuleSet& modules);
  Thread& create(std::uint32_t pid, std::uint32_t tid);
  void remove(std::uint32_t tid);

  Locations* locations_;
  Forget forget_;
  absl::flat_hash_map<std::uint32_t, Thread> threads_;
  absl::flat_hash_map<std::uint32_t, std::shared_ptr<Process>> processes_;
  std::deque<std::pair<std::uint32_t, ThreadSerial>> exited_;
  std::uint64_t created_ = 0;
  std::uint64_t images_ = 0;
};

}  // namespace lbrsim::replay
