#include "sim/machine/recorder.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "sim/elf/elf_writer.hpp"
#include "sim/trace/thread_trace.hpp"

namespace lbrsim::sim {
namespace {

std::string source_name_of(const Scenario& scenario) {
  const std::filesystem::path path = scenario.path;
  return path.has_extension() ? path.filename().string() : scenario.name() + ".yaml";
}

}  // namespace

Recorder::Recorder(const Scenario& scenario, const std::vector<Program>& programs,
                   const Kernel& kernel, unsigned cores, const std::string& folder,
                   RunObserver* observer, const TraceRequest* trace)
    : scenario_(&scenario),
      programs_(&programs),
      tracer_(trace != nullptr ? make_trace_session(*trace, programs, cores, scenario.cpu->cpuid)
                               : nullptr),
      driver_(*scenario.cpu, scenario.sampling),
      case_(folder, tracer_ ? tracer_->metadata() : driver_.metadata(cores), scenario.text),
      observer_(observer),
      source_name_(source_name_of(scenario)),
      losses_(scenario.seed, "losses") {
  case_.add_file(std::string(case_file::source) + "/" + source_name_, bytes_of(scenario.text));
  for (const Program& program : programs) {
    auto& paths = image_paths_.emplace_back();
    for (const LoadedImage& loaded : program.images) {
      const bool is_known_library = &program != programs.data() && !paths.empty();
      paths.push_back(is_known_library ? image_paths_[0][paths.size()] : add_binary(loaded.image));
    }
  }
  if (tracer_) {
    tracer_->start(case_.capture());
  } else if (scenario.sampling.kernel) {
    add_kernel(kernel);
  }
  if (observer != nullptr) observer->begin(case_.capture().metadata(), case_.staging_folder());
}

void Recorder::emit(const perfdata::Record& record, std::span<const Address> true_calls) {
  observer_ != nullptr ? observer_->take(record, true_calls) : case_.capture().write(record);
}

std::string Recorder::add_binary(const Image& image) {
  const GeneratedElf elf = write_elf(image, case_file::source, source_name_);
  const bool is_kernel = image.kind == Image::Kind::kernel;
  // A path within the case keeps the bytes the same wherever the folder is.
  const std::string path = CaseWriter::binary_path(elf.build_id, image.name);
  case_.add_binary({is_kernel ? "[kernel.kallsyms]" : path, elf.build_id, is_kernel}, elf.content);
  return path;
}

void Recorder::add_kernel(const Kernel& kernel) {
  const Image& image = kernel.program.images[0].image;
  add_binary(image);
  const std::string name = "[kernel.kallsyms]" + image.functions[0].name;
  emit(perfdata::Mmap{{.tid = 0, .cpu = 0},
                      true,
                      true,
                      raw(kernel.entry),
                      Image::page_bytes,
                      raw(kernel.entry),
                      name});
}

perfdata::Stamp Recorder::stamp(const Task& task, perfdata::Stamp at) const {
  return {task.pid, task.tid, at.time, at.cpu, tracer_ ? at.event : driver_.event_on(at.cpu)};
}

void Recorder::note_exec(Task& task, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_exec(task, at);
  const Program& program = *task.program;
  const std::string_view name = program.images[0].image.name;
  emit(perfdata::Comm{stamp(task, at), name.substr(0, perfdata::Comm::max_name_bytes), true});
  const auto& paths = image_paths_[static_cast<std::size_t>(&program - programs_->data())];
  for (std::size_t number = 0; number < paths.size(); ++number) {
    const LoadedImage& loaded = program.images[number];
    emit(perfdata::Mmap{stamp(task, at), false, true, raw(loaded.code_start),
                        round_up(loaded.image.code.size() + 1, Image::page_bytes),
                        Image::code_offset, paths[number]});
  }
  round_has_records_ = true;
}

void Recorder::note_fork(Task& child, const Task& parent, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_fork(child, at);
  emit(perfdata::Fork{stamp(child, at), parent.pid, parent.tid});
  round_has_records_ = true;
}

void Recorder::note_exit(const Task& task, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_exit(task, at);
  emit(perfdata::Exit{stamp(task, at)});
  round_has_records_ = true;
}

void Recorder::read_ring(Task& task, Snapshot& snapshot) {
  if (observer_ != nullptr) {
    snapshot.true_calls.clear();
    for (const StackFrame& frame : std::views::reverse(task.running.frames)) {
      if (raw(frame.site) != 0) snapshot.true_calls.push_back(frame.site);
    }
    return;
  }
  snapshot.truth = {.ip = snapshot.where.user_ip,
                    .pid = task.pid,
                    .tid = task.tid,
                    .stack = case_.truth().stack_of(std::span(task.running.frames))};
  if (scenario_->sampling.mode == LbrMode::branches)
    snapshot.history = task.log.history(task.lbr.depth());
}

void Recorder::note_overflow(Task& task, const Interruption& where, Snapshot& snapshot) {
  snapshot.tid = task.tid;
  snapshot.where = where;
  snapshot.where.ring = &snapshot.ring.emplace(task.lbr);
  if (driver_.entries_are_precise()) read_ring(task, snapshot);
}

void Recorder::note_traced_moment(Task& task, const Interruption& where) {
  ++sample_count_;
  if (task.trace->is_in_gap()) {
    ++lost_count_;
    return;
  }
  // A trace has no exact clock, so a moment is known by the branches that came before it.
  case_.truth().write(TrueSample{task.trace->branch_count(), where.user_ip, task.pid, task.tid,
                                 case_.truth().stack_of(std::span(task.running.frames))});
}

void Recorder::note_sample(Task& task, const Interruption& where, const Snapshot* overflow,
                           perfdata::Stamp at, std::uint64_t period) {
  if (task.trace != nullptr) {
    note_traced_moment(task, where);
    return;
  }
  if (losses_.draw(scenario_->sampling.lost)) {
    ++unreported_losses_;
    return;
  }
  round_has_records_ = true;
  if (unreported_losses_ > 0) {
    lost_count_ += unreported_losses_;
    emit(perfdata::Lost{stamp(task, at), std::exchange(unreported_losses_, 0)});
  }
  const bool is_early = overflow != nullptr && overflow->tid == task.tid && driver_.ip_is_precise();
  const Snapshot* ring = overflow;
  if (!is_early || !driver_.entries_are_precise()) {
    snapshot_.where = where;
    read_ring(task, snapshot_);
    ring = &snapshot_;
  }
  SampleFacts facts = SampleFacts::at_once(where);
  if (is_early) facts.before = overflow->where;
  perfdata::Sample sample = driver_.make_sample(stamp(task, at), facts);
  sample.period = period;
  emit(sample, ring->true_calls);
  ++sample_count_;
  if (observer_ != nullptr) return;
  TrueSample truth = ring->truth;
  truth.time = at.time;
  case_.truth().write(truth);
  if (scenario_->sampling.mode == LbrMode::branches) case_.truth().write(ring->history);
}

void Recorder::end_round() {
  if (tracer_ && tracer_->end_round()) round_has_records_ = true;
  if (!std::exchange(round_has_records_, false)) return;
  observer_ != nullptr ? observer_->end_round() : case_.capture().end_round();
}

void Recorder::commit() {
  if (observer_ != nullptr) return;
  if (tracer_) tracer_->finish();
  case_.commit({.name = scenario_->name(),
                .source = "model",
                .cpu = std::string(scenario_->cpu->name),
                .seed = scenario_->seed,
                .period = scenario_->sampling.period,
                .overrides = scenario_->overrides,
                .lost_samples = lost_count_,
                .register_reads = driver_.register_reads()});
}

}  // namespace lbrsim::sim
