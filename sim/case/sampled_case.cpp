#include "sim/case/sampled_case.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sim/case/true_loops.hpp"
#include "sim/cpu/data_mappings.hpp"

namespace lbrsim::sim {
namespace {

Sampling with_made_up_timing(Sampling sampling) {
  sampling.has_made_up_timing = true;
  return sampling;
}

}  // namespace

SampledCase::SampledCase(const CpuModel& cpu, const Sampling& sampling, const std::string& folder)
    : cpu_(&cpu),
      driver_(cpu, with_made_up_timing(sampling)),
      case_(folder, driver_.metadata(cpu.hybrid ? 2 : 1)) {}

std::string SampledCase::keep_binary(const binary::ElfFile& code, const std::string& mapped_path) {
  const Bytes content = std::as_bytes(code.content());
  const bool has_id = !code.build_id().empty();
  const std::string id =
      has_id ? code.build_id() : fmt::format("{:016x}", stable_hash(text_of(content)));
  const auto [entry, is_new] = kept_paths_.try_emplace(id + mapped_path);
  if (!is_new) return entry->second;
  case_.narrow_audience_to(code.audience());

  // A capture ties one build id to each path. A file without an id, or a second build at one path,
  // goes by its place in the case instead.
  const bool goes_by_path = has_id && kept_paths_.try_emplace(mapped_path).second;
  entry->second = goes_by_path
                      ? mapped_path
                      : CaseWriter::binary_path(id, std::filesystem::path(mapped_path).filename());
  if (cpu_->has_software_filter() && sampling().has_lbr_call_stacks())
    code_.add_file(entry->second, code);
  if (sampling().copies_any_stack()) segments_[entry->second] = code.segments();
  if (has_id) {
    case_.add_binary({entry->second, id}, content);
  } else {
    case_.add_file(entry->second, content);
  }
  return entry->second;
}

void SampledCase::add_record(const perfdata::Record& record) {
  code_.follow(record);
  if (has_plain_branches()) census_.follow(record);
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record);
      mmap != nullptr && sampling().copies_any_stack()) {
    for (const perfdata::Mmap& data : data_mappings(*mmap, segments_[std::string(mmap->path)]))
      case_.capture().write(data);
  }
  case_.capture().write(record);
}

void SampledCase::add_tally(std::uint32_t pid, std::span<const TalliedBranch> tally, bool is_last) {
  census_.add(pid, tally);
  if (is_last) census_.settle(pid, clock_ + 1);
}

void SampledCase::add_sample(std::uint32_t pid, std::uint32_t tid, const SampleFacts& facts,
                             std::uint64_t period, std::optional<StackId> truth,
                             std::optional<std::uint64_t> instructions) {
  constexpr std::uint64_t samples_per_round = 512;
  clock_ += instructions.value_or(period) + interrupt_cycles;
  perfdata::Sample sample =
      driver_.make_sample({pid, tid, clock_, facts.cpu, driver_.event_on(facts.cpu)}, facts,
                          [&](Address from) { return code_.holds_call(pid, from); });
  sample.period = period;
  case_.capture().write(sample);
  if (truth) {
    case_.truth().write(TrueSample{clock_, facts.before.user_ip, pid, tid, *truth});
    const TrueHistory history = history_of(driver_.ring_moment(facts).recent_branches);
    if (!history.loops.empty()) case_.truth().write(history);
  }
  if (++sample_count_ % samples_per_round == 0) case_.capture().end_round();
}

void SampledCase::add_anchor(std::uint32_t pid, std::uint32_t tid, const Interruption& where,
                             std::optional<StackId> truth) {
  clock_ += interrupt_cycles;
  case_.capture().write(driver_.make_anchor({pid, tid, clock_, 0}, where));
  if (truth) case_.truth().write(TrueSample{clock_, where.user_ip, pid, tid, *truth});
}

void SampledCase::commit(CaseInfo info) {
  info.cpu = cpu_->name;
  info.period = sampling().period;
  info.register_reads = driver_.register_reads();
  info.counts_branches = sampling().counts_branches;
  if (has_plain_branches()) case_.add_file(case_file::counts, census_.finish().encode().bytes());
  case_.commit(info);
}

}  // namespace lbrsim::sim
