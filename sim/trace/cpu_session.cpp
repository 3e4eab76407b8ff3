#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "perfdata/format/cpu_trace.hpp"
#include "sim/trace/thread_trace.hpp"
#include "sim/trace/trace_session.hpp"

namespace lbrsim::sim {
namespace {

using perfdata::Stamp;
using perfdata::ThreadIds;

/// From entering the kernel to a record, and from there to user space.
constexpr std::uint64_t kernel_path_nanoseconds = 700;
/// From the record of one thread's leaving to that of the next one's coming.
constexpr std::uint64_t switch_nanoseconds = 400;
constexpr ThreadIds idle_task{0, 0};

/// As `perf record -e intel_pt//u`. A CPU's buffer is written when it is full, however long after
/// the records of its time that is.
class CpuSession final : public TraceSession {
 public:
  CpuSession(const TraceRequest& request, unsigned cores, std::string_view cpuid)
      : switches_(request.switches), cpuid_(cpuid) {
    for (std::uint32_t number = 0; number < cores; ++number) {
      const auto write = [this, number](const perfdata::TraceBuffer& buffer, bool /*loses*/) {
        write_buffer(cpus_[number], buffer);
      };
      cpus_.push_back({number, TraceQueue(request, write)});
    }
  }

  perfdata::Metadata metadata() const override {
    auto metadata = perfdata::cpu_trace_metadata(static_cast<std::uint32_t>(cpus_.size()));
    metadata.cpuid = cpuid_;
    return metadata;
  }

  void start(perfdata::Writer& capture) override {
    capture_ = &capture;
    encode_cpu_trace_info(model_trace_clock, switches_, record_);
    write_record();
  }

  Stamp note_exec(Task& task, Stamp at) override {
    Cpu& cpu = cpu_at(at);
    if (task.trace == nullptr) {
      // The command already has its CPU when its exec turns tracing on.
      command_ = task.tid;
      task.trace = &traced_[task.tid].trace;
      seat(task, cpu);
    }
    return note_change(cpu);
  }

  Stamp note_fork(Task& child, Stamp at) override {
    Traced& traced = traced_[child.tid];
    child.trace = &traced.trace;
    const Stamp result = note_change(cpu_at(at));
    traced.free_at = result.time;
    return result;
  }

  Stamp note_exit(const Task& /*task*/, Stamp at) override {
    Cpu& cpu = cpu_at(at);
    const Stamp result = note_change(cpu);
    latest_exit_ = result.time;
    // A thread's own events end with it.
    switch_to(nullptr, cpu, switches_ == perfdata::SwitchRecords::of_cpus);
    return result;
  }

  void note_slice(Task& task, Stamp at) override {
    Cpu& cpu = cpu_at(at);
    if (cpu.task == &task) return;
    // The machine says only now that the task was preempted where it last ran.
    if (Cpu* left = traced_[task.tid].cpu) switch_to(nullptr, *left);
    switch_to(&task, cpu);
  }

  bool end_round() override {
    for (const Cpu& cpu : cpus_) round_start_ = std::max(round_start_, cpu.queue.time());
    return std::exchange(has_written_, false);
  }

  void finish() override {
    for (Cpu& cpu : cpus_) cpu.queue.flush();
  }

 private:
  struct Cpu {
    std::uint32_t number = 0;
    TraceQueue queue;
    const Task* task = nullptr;
    std::optional<ThreadIds> last_traced;
  };
  struct Traced {
    ThreadTrace trace;
    Cpu* cpu = nullptr;
    std::uint64_t free_at = 0;  // when it was made, or last left a CPU
  };

  static ThreadIds ids_of(const Task* task) {
    return task != nullptr ? ThreadIds{task->pid, task->tid} : idle_task;
  }

  static Stamp stamp_on(const Cpu& cpu, ThreadIds ids) {
    return {ids.pid, ids.tid, cpu.queue.time(), cpu.number, perfdata::tracking_event};
  }

  static void spend(Cpu& cpu, std::uint64_t nanoseconds) {
    cpu.queue.wait_until(cpu.queue.time() + nanoseconds);
  }

  Cpu& cpu_at(Stamp at) {
    Cpu& cpu = cpus_[at.cpu];
    cpu.queue.follow_clock(at.time);
    cpu.queue.wait_until(round_start_);
    return cpu;
  }

  /// It comes after every exit so far, since it may depend on one: for an id, or to exec alone.
  Stamp note_change(Cpu& cpu) const {
    cpu.queue.wait_until(latest_exit_);
    spend(cpu, kernel_path_nanoseconds);
    const Stamp result = stamp_on(cpu, ids_of(cpu.task));
    spend(cpu, kernel_path_nanoseconds);
    return result;
  }

  /// A null task is the idle one.
  void switch_to(Task* next, Cpu& cpu, bool is_recorded = true) {
    const Task* previous = std::exchange(cpu.task, nullptr);
    if (previous != nullptr) previous->pause_trace();
    cpu.queue.wait_until(std::max(round_start_, next != nullptr ? traced_[next->tid].free_at : 0));
    spend(cpu, kernel_path_nanoseconds);
    if (is_recorded) write_switch(cpu, previous, true, next);
    if (previous != nullptr) {
      traced_[previous->tid].cpu = nullptr;
      traced_[previous->tid].free_at = cpu.queue.time();
    }
    spend(cpu, switch_nanoseconds / 2);
    if (next != nullptr) seat(*next, cpu);
    spend(cpu, switch_nanoseconds / 2);
    write_switch(cpu, next, false, previous);
    spend(cpu, kernel_path_nanoseconds);
  }

  void seat(Task& task, Cpu& cpu) {
    cpu.task = &task;
    traced_[task.tid].cpu = &cpu;
    task.trace->write_to(cpu.queue);
    if (!std::exchange(cpu.last_traced, ids_of(&task))) {
      // perf labels every queue with the command's thread, whoever runs in it.
      cpu.queue.open({.queue = cpu.number, .tid = command_, .cpu = cpu.number});
      encode_trace_start(stamp_on(cpu, ids_of(&task)), record_);
      write_record();
    }
    cpu.queue.switch_on();
  }

  void write_switch(const Cpu& cpu, const Task* task, bool leaves, const Task* other) {
    const bool is_of_cpu = switches_ == perfdata::SwitchRecords::of_cpus;
    if (task == nullptr && !is_of_cpu) return;
    encode_switch(stamp_on(cpu, ids_of(task)), leaves,
                  is_of_cpu ? std::optional(ids_of(other)) : std::nullopt, record_);
    write_record();
  }

  void write_buffer(const Cpu& cpu, perfdata::TraceBuffer buffer) {
    Stamp at = stamp_on(cpu, cpu.last_traced.value_or(idle_task));
    at.time = std::max(at.time, round_start_);
    encode_trace_notice(at, buffer, record_);
    write_record();
    buffer.reference = model_ticks_at(at.time);
    record_.clear();
    append_trace_buffer(buffer, record_);
    capture_->write_indexed_trace(record_.bytes());
  }

  void write_record() {
    capture_->write_stored(record_.bytes());
    has_written_ = true;
  }

  perfdata::SwitchRecords switches_;
  std::string cpuid_;
  perfdata::Writer* capture_ = nullptr;
  std::deque<Cpu> cpus_;
  std::map<std::uint32_t, Traced> traced_;  // by thread id
  std::uint32_t command_ = 0;
  /// No record of this round is older, which keeps the promise of the round markers.
  std::uint64_t round_start_ = 0;
  std::uint64_t latest_exit_ = 0;
  ByteWriter record_;
  bool has_written_ = false;
};

}  // namespace

std::unique_ptr<TraceSession> make_cpu_session(const TraceRequest& request, unsigned cores,
                                               std::string_view cpuid) {
  return std::make_unique<CpuSession>(request, cores, cpuid);
}

}  // namespace lbrsim::sim
