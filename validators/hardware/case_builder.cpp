#include "validators/hardware/case_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text/text.hpp"
#include "perfdata/live/event_plan.hpp"
#include "replay/process/sampled_frame.hpp"

namespace lbrsim::validators {
namespace {

using perfdata::UserRegister;
using UnwindOutcome = binary::Unwinder::Outcome;

/// The fields that a `Sample` can be written back with, less those that give the truth away.
constexpr std::uint64_t kept_sample_fields =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
    PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
    PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK;

bool can_be_unwound(const perfdata::Event& event) {
  const std::uint64_t needed = register_bit(UserRegister::sp) | register_bit(UserRegister::ip);
  return event.samples(PERF_SAMPLE_STACK_USER) && event.samples(PERF_SAMPLE_REGS_USER) &&
         (event.attr.sample_regs_user & needed) == needed;
}

/// The stack is copied at the interrupt, by when any number of calls and returns may have followed
/// the sampled instruction, and even an equal function and depth do not prove that none did. perf
/// leaves the bits set when it falls back on the software clock, which has no such skid.
bool has_ip_before_its_copy(const perfdata::Event& event) {
  return event.attr.precise_ip != 0 && event.attr.type != PERF_TYPE_SOFTWARE;
}

perfdata::Metadata without_truth(perfdata::Metadata metadata, bool keeps_stack_pointer,
                                 bool keeps_anchors, std::uint32_t kept_copy_bytes) {
  metadata.forget_storage();
  for (perfdata::Event& event : metadata.events) {
    if (keeps_anchors && is_anchor(event)) continue;
    perf_event_attr& attr = event.attr;
    attr.sample_regs_intr = 0;
    if (kept_copy_bytes != 0 && can_be_unwound(event)) {
      attr.sample_type &= (kept_sample_fields | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER) &
                          ~std::uint64_t{PERF_SAMPLE_BRANCH_STACK};
      attr.branch_sample_type = 0;
      attr.exclude_callchain_user = 1;
      attr.sample_stack_user = std::min(attr.sample_stack_user, kept_copy_bytes);
      continue;
    }
    attr.sample_type &= kept_sample_fields | (keeps_stack_pointer ? PERF_SAMPLE_REGS_USER : 0);
    attr.sample_regs_user &= keeps_stack_pointer ? register_bit(UserRegister::sp) : 0;
    attr.sample_stack_user = 0;
  }
  return metadata;
}

/// The kernel's name for the generation, or else the vendor, family, model and stepping.
std::string recorded_cpu(const perfdata::Metadata& metadata) {
  if (!metadata.generation().empty()) return metadata.generation();
  return metadata.cpuid.empty() ? "unknown CPU" : metadata.cpuid;
}

/// Marks the binaries that a sample refers to as needed.
void touch_binaries(const replay::ResolvedSample& resolved) {
  const auto touch = [&](Address address) {
    const binary::Mapping* mapping = resolved.thread->memory().space().find(address);
    if (mapping != nullptr) mapping->module->code();
  };
  for (const replay::Frame& frame : resolved.stack.user_frames()) touch(frame.address);
  for (const perfdata::Branch& branch : resolved.sample->branches) {
    touch(Address{branch.from});
    touch(Address{branch.to});
  }
}

std::string_view cause_of(UnwindOutcome outcome) {
  if (outcome == UnwindOutcome::no_registers) return "they hold no user-space registers";
  if (outcome == UnwindOutcome::unknown_code) return "they pass through code with no unwind rules";
  return "the stack goes on beyond its copy, which is 64 KB at most";
}

}  // namespace

bool holds_truth(const perfdata::Metadata& metadata) {
  return std::ranges::any_of(metadata.events, can_be_unwound);
}

CaseBuilder::CaseBuilder(const std::string& folder, const perfdata::Metadata& metadata,
                         bool keeps_stack_pointer, bool keeps_anchors,
                         std::uint32_t kept_copy_bytes)
    : case_(folder, without_truth(metadata, keeps_stack_pointer, keeps_anchors, kept_copy_bytes)),
      keeps_anchors_(keeps_anchors),
      kept_copy_bytes_(kept_copy_bytes) {}

std::vector<std::string> CaseBuilder::build(replay::Replay& capture, sim::CaseInfo info) {
  constexpr std::uint64_t records_in_a_round = 1024;
  for (std::uint64_t count = 1;; ++count) {
    const replay::Replay::Step step = capture.next_record();
    if (step.record == nullptr) break;
    if (step.sample == nullptr) {
      case_.capture().write_stored(capture.reader().stored_bytes());
    } else {
      take_sample(*step.sample);
    }
    if (count % records_in_a_round == 0) case_.capture().end_round();
  }
  warnings_ = capture.reader().warnings();
  keep_binaries(capture.resolver().modules());
  const perfdata::Metadata& metadata = capture.reader().metadata();
  // Where no truth was asked for, the anchors are not why there is none.
  if (!keeps_anchors_ || can_be_unwound(metadata.events.at(0)))
    info.unscored_causes = unscored_causes_;
  const perf_event_attr& attr = metadata.events.at(0).attr;
  info.source = "hardware";
  info.cpu = recorded_cpu(metadata);
  info.period = attr.freq != 0 ? 0 : attr.sample_period;
  info.lost_samples = capture.resolver().lost_samples();
  case_.commit(info);
  return warnings_;
}

void CaseBuilder::take_sample(const replay::ResolvedSample& resolved) {
  const perfdata::Event& event = *resolved.event;
  touch_binaries(resolved);
  if (keeps_anchors_ && is_anchor(event)) {
    // This marks the binaries that a resolver will need for the same.
    unwind(resolved);
    ++unscored_causes_["they are anchors, whose stack copies a resolver may read"];
    case_.capture().write(*resolved.sample);
    return;
  }
  if (can_be_unwound(event) && has_ip_before_its_copy(event)) {
    ++unscored_causes_
        ["they are precise, so their stack copies are of a later moment than their "
         "ips; record with -e cycles:u"];
  } else if (can_be_unwound(event) && event.attr.sample_stack_user > kept_copy_bytes_) {
    write_truth(resolved);
  }
  write_sample(resolved);
}

UnwindOutcome CaseBuilder::unwind(const replay::ResolvedSample& resolved) {
  const perfdata::Sample& sample = *resolved.sample;
  return unwinder_.unwind(replay::sampled_registers(sample), replay::sampled_stack(sample),
                          resolved.thread->memory().space(), sites_);
}

void CaseBuilder::write_truth(const replay::ResolvedSample& resolved) {
  const perfdata::Sample& sample = *resolved.sample;
  if (const UnwindOutcome outcome = unwind(resolved); outcome != UnwindOutcome::reached_root) {
    ++unscored_causes_[std::string(cause_of(outcome))];
    return;
  }
  StackId stack = empty_stack;
  for (const Address site : std::views::reverse(sites_)) stack = case_.truth().push(stack, site);
  case_.truth().write(
      sim::TrueSample{.time = sample.time,
                      .ip = Address{sample.user_register(UserRegister::ip).value_or(0)},
                      .pid = sample.pid,
                      .tid = sample.tid,
                      .stack = stack});
}

void CaseBuilder::write_sample(const replay::ResolvedSample& resolved) {
  perfdata::Sample sample = *resolved.sample;
  const auto stack_pointer = sample.user_register(UserRegister::sp);
  if (kept_copy_bytes_ != 0 && can_be_unwound(*resolved.event)) {
    sample.stack = sample.stack.first(std::min<std::size_t>(sample.stack.size(), kept_copy_bytes_));
    sample.callchain = {sample.callchain.begin(),
                        std::ranges::find(sample.callchain, PERF_CONTEXT_USER)};
  } else {
    sample.registers = {stack_pointer ? &*stack_pointer : nullptr, stack_pointer ? 1U : 0U};
  }
  case_.capture().write(sample);
}

void CaseBuilder::keep_binaries(replay::ModuleSet& modules) {
  for (binary::Module* module : modules.needed()) {
    if (module->identity().kind != binary::ModuleIdentity::Kind::file) continue;
    const std::string& path = module->identity().path;
    const binary::ElfFile* code = module->code();
    if (code != nullptr && !code->build_id().empty()) {
      case_.narrow_audience_to(code->audience());
      case_.add_binary({path, code->build_id()}, std::as_bytes(code->content()));
    } else {
      warnings_.push_back(fmt::format("{} is not kept in the case: {}", path,
                                      code != nullptr ? "it has no build id" : module->problem()));
    }
  }
}

}  // namespace lbrsim::validators
