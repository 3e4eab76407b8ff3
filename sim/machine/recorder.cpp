#include "sim/machine/recorder.hpp"

#include <algorithm>
#include <filesystem>

#include "sim/case/branch_census.hpp"
#include "sim/cpu/data_mappings.hpp"
#include "sim/elf/elf_writer.hpp"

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
      kernel_(&kernel),
      tracer_(trace != nullptr ? make_trace_session(*trace, programs, cores, scenario.cpu->cpuid)
                               : nullptr),
      driver_(*scenario.cpu, scenario.sampling),
      code_(scenario),
      case_(folder, tracer_ ? tracer_->metadata() : driver_.metadata(cores), scenario.text),
      observer_(observer),
      source_name_(source_name_of(scenario)),
      kernel_name_("[kernel.kallsyms]" + kernel.program.images[0].image.functions[0].name),
      losses_(scenario.seed, "losses") {
  case_.add_file(std::string(case_file::source) + "/" + source_name_, bytes_of(scenario.text));
  for (const Program& program : programs) {
    auto& kept = binaries_.emplace_back();
    for (const LoadedImage& loaded : program.images) {
      const bool is_known_library = &program != programs.data() && !kept.empty();
      kept.push_back(is_known_library ? binaries_[0][kept.size()] : add_binary(loaded.image));
    }
  }
  if (tracer_) {
    tracer_->start(case_.capture());
  } else if (scenario.sampling.kernel) {
    add_binary(kernel.program.images[0].image);
    emit(kernel_mapping({.tid = 0, .cpu = 0}));
  }
  if (observer != nullptr) observer->begin(case_.capture().metadata(), case_.staging_folder());
}

void Recorder::emit(const perfdata::Record& record, std::span<const Address> true_calls) {
  observer_ != nullptr ? observer_->take(record, true_calls) : case_.capture().write(record);
}

Recorder::KeptBinary Recorder::add_binary(const Image& image) {
  const GeneratedElf elf = write_elf(image, case_file::source, source_name_);
  const bool is_kernel = image.kind == Image::Kind::kernel;
  // A path within the case keeps the bytes the same wherever the folder is.
  const std::string path = CaseWriter::binary_path(elf.build_id, image.name);
  case_.add_binary({is_kernel ? "[kernel.kallsyms]" : path, elf.build_id, is_kernel}, elf.content);
  return {path, elf.segments};
}

perfdata::Mmap Recorder::kernel_mapping(perfdata::Stamp at) const {
  const std::uint64_t start = raw(kernel_->entry);
  return {at, true, true, start, Image::page_bytes, start, kernel_name_};
}

perfdata::Mmap Recorder::code_mapping(const Program& program, std::size_t image,
                                      perfdata::Stamp at) const {
  const LoadedImage& loaded = program.images[image];
  return {at,
          false,
          true,
          raw(loaded.code_start),
          round_up(loaded.image.code.size() + 1, Image::page_bytes),
          Image::code_offset,
          binary_of(program, image).path};
}

perfdata::Stamp Recorder::stamp(const Task& task, perfdata::Stamp at) const {
  return {task.pid, task.tid, at.time, at.cpu, tracer_ ? at.event : driver_.event_on(at.cpu)};
}

void Recorder::emit_mapping(const Task& task, std::size_t image, perfdata::Stamp at) {
  const KeptBinary& kept = binary_of(*task.program, image);
  const perfdata::Mmap code = code_mapping(*task.program, image, stamp(task, at));
  if (!tracer_ && scenario_->sampling.copies_any_stack()) {
    for (const perfdata::Mmap& data : data_mappings(code, kept.segments)) emit(data);
  }
  emit(code);
}

void Recorder::note_library(const Task& task, const Op& op, perfdata::Stamp at) {
  if (op.code == OpCode::close_library) {
    // The kernel reports no munmap.
    code_.close(task, op);
  } else if (code_.open(task, op) && !tracer_) {
    emit_mapping(task, op.amount.low, at);
    round_has_records_ = true;
  }
}

void Recorder::note_exec(Task& task, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_exec(task, at);
  const Program& program = *task.program;
  const std::string_view name = program.images[0].image.name;
  emit(perfdata::Comm{stamp(task, at), name.substr(0, perfdata::Comm::max_name_bytes), true});
  code_.start(task);
  for (std::size_t image = 0; image < program.images.size(); ++image) emit_mapping(task, image, at);
  round_has_records_ = true;
}

void Recorder::note_fork(Task& child, const Task& parent, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_fork(child, at);
  code_.inherit(child, parent);
  emit(perfdata::Fork{stamp(child, at), parent.pid, parent.tid});
  round_has_records_ = true;
}

void Recorder::note_exit(const Task& task, perfdata::Stamp at) {
  if (tracer_) at = tracer_->note_exit(task, at);
  emit(perfdata::Exit{stamp(task, at)});
  round_has_records_ = true;
}

void Recorder::end_round() {
  if (tracer_ && tracer_->end_round()) round_has_records_ = true;
  if (!std::exchange(round_has_records_, false)) return;
  observer_ != nullptr ? observer_->end_round() : case_.capture().end_round();
}

// A program lies at the same addresses in all its processes, so one stands for them all.
void Recorder::add_true_counts(Interpreter& interpreter) {
  BranchCensus census;
  perfdata::Stamp process{.pid = 0};
  for (const Program& program : *programs_) {
    ++process.pid;
    if (scenario_->sampling.kernel) census.follow(kernel_mapping(process));
    for (std::size_t image = 0; image < program.images.size(); ++image)
      census.follow(code_mapping(program, image, process));
    census.add(process.pid, interpreter.take_tally(program));
    census.settle(process.pid, 0);
  }
  case_.add_file(case_file::counts, census.finish().encode().bytes());
}

void Recorder::commit(Interpreter& interpreter) {
  if (observer_ != nullptr) return;
  if (tracer_) {
    tracer_->finish();
  } else if (scenario_->sampling.mode == LbrMode::branches) {
    add_true_counts(interpreter);
  }
  case_.commit({.name = scenario_->name(),
                .source = "model",
                .cpu = std::string(scenario_->cpu->name),
                .seed = scenario_->seed,
                .period = scenario_->sampling.period,
                .overrides = scenario_->overrides,
                .lost_samples = lost_count_,
                .register_reads = driver_.register_reads(),
                .counts_branches = driver_.sampling().counts_branches});
}

}  // namespace lbrsim::sim
