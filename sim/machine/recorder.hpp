#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sim/case/case_writer.hpp"
#include "sim/case/run_observer.hpp"
#include "sim/cpu/lbr_driver.hpp"
#include "sim/machine/interpreter.hpp"
#include "sim/machine/process_code.hpp"
#include "sim/trace/trace_session.hpp"

namespace lbrsim::sim {

/// Plays `perf record` for the model: writes what the kernel would report, and the truth beside it.
class Recorder {
 public:
  /// What can be noted of a task before the interrupt comes.
  struct Snapshot {
    std::uint32_t tid = 0;
    Moment where;
    std::optional<Lbr> ring;
    TrueHistory history;
    StackId stack = empty_stack;
    std::vector<Address> true_calls;  // in place of `stack`, for an observer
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

  /// `op` is a dlopen or a dlclose.
  void note_library(const Task& task, const Op& op, perfdata::Stamp at);

  /// What the hardware keeps of the moment before the sampled instruction, and of the one after it.
  void note_before(Task& task, Snapshot& snapshot);
  void note_after(const Task& task, Snapshot& snapshot) const;
  /// A moment that is null is taken to be the present.
  void note_sample(Task& task, const Snapshot* before, const Snapshot* after, perfdata::Stamp at,
                   std::uint64_t period);
  void note_anchor(Task& task, perfdata::Stamp at);
  void end_round();
  /// The interpreter hands in its tallies.
  void commit(Interpreter& interpreter);

 private:
  struct KeptBinary {
    std::string path;
    std::vector<binary::Segment> segments;
  };

  perfdata::Stamp stamp(const Task& task, perfdata::Stamp at) const;
  void emit(const perfdata::Record& record, std::span<const Address> true_calls = {});
  const KeptBinary& binary_of(const Program& program, std::size_t image) const {
    return binaries_[static_cast<std::size_t>(&program - programs_->data())][image];
  }
  perfdata::Mmap code_mapping(const Program& program, std::size_t image, perfdata::Stamp at) const;
  perfdata::Mmap kernel_mapping(perfdata::Stamp at) const;
  void add_true_counts(Interpreter& interpreter);
  void emit_mapping(const Task& task, std::size_t image, perfdata::Stamp at);
  void read_stack(Task& task, Snapshot& snapshot);
  Interruption interrupt(const Task& task, bool wants_chain, std::size_t copy_bytes) const;
  void emit_with_truth(const perfdata::Sample& sample, Address ip, const Snapshot& truth);
  KeptBinary add_binary(const Image& image);
  void note_traced_moment(Task& task);

  const Scenario* scenario_;
  const std::vector<Program>* programs_;
  const Kernel* kernel_;
  std::unique_ptr<TraceSession> tracer_;  // null if the run is sampled
  LbrDriver driver_;
  ProcessCode code_;
  CaseWriter case_;
  RunObserver* observer_;
  std::string source_name_;
  std::string kernel_name_;
  std::vector<std::vector<KeptBinary>> binaries_;  // by program and image
  Random losses_;
  Snapshot snapshot_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t lost_count_ = 0;
  std::uint64_t unreported_losses_ = 0;
  bool round_has_records_ = false;
};

}  // namespace lbrsim::sim
