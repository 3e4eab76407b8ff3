#include "sim/machine/recorder.hpp"

#include <algorithm>
#include <filesystem>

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
    add_kernel(kernel);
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

void Recorder::emit_mapping(const Task& task, std::size_t image, perfdata::Stamp at) {
  const KeptBinary& kept =
      binaries_[static_cast<std::size_t>(task.program - programs_->data())][image];
  const LoadedImage& loaded = task.program->images[image];
  const perfdata::Mmap code{stamp(task, at),
                            false,
                            true,
                            raw(loaded.code_start),
                            round_up(loaded.image.code.size() + 1, Image::page_bytes),
                            Image::code_offset,
                            kept.path};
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
