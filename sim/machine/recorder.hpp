#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sim/case/case_writer.hpp"
#include "sim/case/run_observer.hpp"
#include "sim/machine/interpreter.hpp"
#include "sim/trace/trace_session.hpp"

namespace lbrsim::sim {

/// Plays `perf record` for the model: writes what the kernel would report, and the truth beside it.
class Recorder {
 public:
  /// What can be noted of a task at one instant.
  struct Snapshot {
    std::uint32_t tid = 0;
    Interruption where;
    std::optional<Lbr> ring;
    TrueSample truth;
    TrueHistory history;
    std::vector<Address> true_calls;  // for an observer
  };

  Recorder(const Scenario& scenario, const std::vector<Program>& programs, const Kernel& kernel,
           unsigned cores, const std::string& folder, RunObserver* observer,
           const TraceRequest* trace);

  const LbrDriver& driver() const { return driver_; }
  std::uint64_t sample_count() const { return sample_count_; }

  /// `at` gives the time and the CPU.
  void note_exec(Task& task, perfdata::Stamp at);
  void note_fork(Task& child, const Task& parent, perfdata::Stamp at);
  void note_exit(const Task& task, perfdata::Stamp at);
  void note_slice(Task& task, perfdata::Stamp at) {
    if (tracer_) tracer_->note_slice(task, at);
  }

  /// What the hardware keeps from the moment the counter overflows, before the interrupt's skid.
  void note_overflow(Task& task, const Interruption& where, Snapshot& snapshot);
  /// `overflow` is null if there was no skid.
  void note_sample(Task& task, const Interruption& where, const Snapshot* overflow,
                   perfdata::Stamp at, std::uint64_t period);
  void end_round();
  void commit();

 private:
  perfdata::Stamp stamp(const Task& task, perfdata::Stamp at) const;
  void emit(const perfdata::Record& record, std::span<const Address> true_calls = {});
  void read_ring(Task& task, Snapshot& snapshot);
  std::string add_binary(const Image& image);
  void add_kernel(const Kernel& kernel);
  void note_traced_moment(Task& task, const Interruption& where);

  const Scenario* scenario_;
  const std::vector<Program>* programs_;
  std::unique_ptr<TraceSession> tracer_;  // null if the run is sampled
  LbrDriver driver_;
  CaseWriter case_;
  RunObserver* observer_;
  std::string source_name_;
  std::vector<std::vector<std::string>> image_paths_;  // by program and image
  Random losses_;
  Snapshot snapshot_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t lost_count_ = 0;
  std::uint64_t unreported_losses_ = 0;
  bool round_has_records_ = false;
};

}  // namespace lbrsim::sim
