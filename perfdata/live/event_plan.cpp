#include "perfdata/live/event_plan.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "base/errors.hpp"
#include "perfdata/format/layout.hpp"
#include "perfdata/live/machine_names.hpp"

namespace lbrsim::perfdata {
namespace {

using Branches = EventRequest::Branches;

/// rax to rip, and r8 to r15.
constexpr std::uint64_t general_registers = 0xff01ff;
/// The kernel shortens the copy further, until the record fits.
constexpr std::uint32_t longest_stack_copy = max_record_bytes / 8 * 8;

/// A bit that a recording can do without.
struct OptionalBit {
  std::string_view name;
  std::string_view consequence;
  std::uint64_t branch_option = 0;
  std::uint64_t read_format = 0;
  bool build_id = false;

  void set_in(perf_event_attr& attr) const {
    attr.branch_sample_type |= branch_option;
    attr.read_format |= read_format;
    if (build_id) attr.build_id = 1;
  }
};

std::vector<OptionalBit> optional_bits(const EventRequest& request) {
  std::vector<OptionalBit> bits{
      {.name = "PERF_FORMAT_LOST",
       .consequence = "samples lost at the very end are not counted",
       .read_format = PERF_FORMAT_LOST},
      {.name = "build ids in mappings",
       .consequence = "a binary that is replaced during the recording goes unnoticed",
       .build_id = true}};
  if (request.branches != Branches::call_stack) return bits;
  bits.push_back({"HW_INDEX", "perf's stitcher cannot work", PERF_SAMPLE_BRANCH_HW_INDEX});
  if (request.keep_flags) return bits;
  constexpr std::string_view dearer = "each sample may cost more register reads";
  bits.push_back({"NO_FLAGS", dearer, PERF_SAMPLE_BRANCH_NO_FLAGS});
  bits.push_back({"NO_CYCLES", dearer, PERF_SAMPLE_BRANCH_NO_CYCLES});
  return bits;
}

perf_event_attr barest_attr(const EventRequest& request) {
  perf_event_attr attr{};
  attr.size = written_attr_bytes;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_CPU_CLOCK;
  attr.sample_period = request.period.value_or(request.frequency);
  if (!request.period) attr.freq = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
  if (request.callchain) attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attr.read_format = PERF_FORMAT_ID;
  attr.disabled = attr.inherit = attr.exclude_kernel = attr.exclude_hv = 1;
  // Some kernels refuse an ordinary user the kernel's callchain even where it would be empty.
  attr.exclude_callchain_kernel = 1;
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = 1;
  if (request.branches != Branches::none) {
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES;
    attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER;
    attr.branch_sample_type |= request.branches == Branches::any
                                   ? request.branch_filter
                                   : std::uint64_t{PERF_SAMPLE_BRANCH_CALL_STACK};
  }
  if (request.event) {
    attr.type = request.event->type;
    attr.config = request.event->config;
  }
  if (request.stack_pointer || request.stack_copy) {
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = request.stack_copy ? general_registers : register_bit(UserRegister::sp);
  }
  if (request.stack_copy) {
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = request.copy_bytes.value_or(longest_stack_copy);
    attr.exclude_callchain_user = request.copy_bytes.has_value();
  }
  return attr;
}

/// On the software clock, which takes no counter; but a period in cycles is kept to by cycles.
perf_event_attr anchor_attr(const EventRequest& request, const perf_event_attr& sampled) {
  constexpr std::uint64_t nanoseconds_per_second = 1'000'000'000;
  constexpr std::uint64_t longest_period = std::numeric_limits<std::int64_t>::max() / 2;
  const std::uint64_t period = request.period.value_or(
      std::max<std::uint64_t>(nanoseconds_per_second / request.frequency, 1));
  if (period > longest_period / request.anchor_every)
    throw InputError("the anchors' period is too long for the kernel; ask for more of them");
  // A little more than a multiple of the period keeps the anchors out of step with the samples.
  perf_event_attr attr = barest_attr({.branches = Branches::none,
                                      .stack_copy = true,
                                      .period = period * request.anchor_every + period / 17});
  if (request.period && request.branches != Branches::none) {
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES;
  }
  attr.sample_stack_user = request.anchor_bytes.value_or(longest_stack_copy);
  attr.read_format = sampled.read_format;
  attr.exclude_callchain_user = 1;
  // The first event tells of threads and mappings.
  attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 0;
  return attr;
}

class Planner {
 public:
  Planner(EventRequest request, const Host& host, const EventOpener& open)
      : request_(std::move(request)), host_(&host), open_(&open) {}

  EventPlan plan() && {
    check_event();
    limit_frequency();
    describe_host();
    add_for_each_core_type(barest_attr(request_), request_.event ? request_.event->name : "");
    std::vector<Event>& events = plan_.metadata.events;
    for (std::size_t number = 0; number < events.size(); ++number) {
      if (request_.precise || (request_.event && request_.event->precise))
        make_precise(events[number], plan_.cpus[number].front());
      add_optional_bits(events[number].attr, plan_.cpus[number].front());
    }
    if (request_.anchor_every != 0) {
      // Stock perf finds a binary's unwind rules only through its data mappings.
      for (Event& event : events) event.attr.mmap_data = 1;
      add_for_each_core_type(anchor_attr(request_, events[0].attr), "");
    }
    if (events.size() > 1) {
      for (Event& event : events) event.attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
    }
    return std::move(plan_);
  }

 private:
  void check_event() const {
    if (!request_.event) return;
    if (request_.event->type == PERF_TYPE_SOFTWARE && request_.branches != Branches::none) {
      throw InputError(fmt::format("{} need a hardware event, which {} is not; -g needs none",
                                   request_.lbr_mode(), request_.event->name));
    }
    if (request_.anchor_every != 0 && request_.period)
      throw InputError("anchors cannot keep to a period of another event; give -F, or no -e");
  }

  void limit_frequency() {
    const auto limit = static_cast<std::uint64_t>(host_->max_sample_rate.value_or(0));
    if (request_.period || limit == 0 || request_.frequency <= limit) return;
    give_up(fmt::format("sampling at {} Hz instead of {}: kernel.perf_event_max_sample_rate", limit,
                        request_.frequency));
    request_.frequency = limit;
  }

  void describe_host() {
    if (host_->cpus.empty()) throw UnavailableError("cannot record: /sys lists no CPU as online");
    Metadata& metadata = plan_.metadata;
    // Samples show addresses and stacks that are no business of other users.
    metadata.audience = Audience::owner_alone();
    metadata.arch = "x86_64";
    metadata.cpuid = host_->cpuid;
    metadata.cpu_count = static_cast<std::uint32_t>(host_->cpus.back()) + 1;
    metadata.command_line = {"lbrsim", "record"};
    metadata.branch_mode = request_.branches == Branches::any;
    MachineNames{host_->model_name, host_->kernel_release}.store_in(metadata);
    for (const CorePmu& pmu : host_->pmus) {
      metadata.pmu_names[pmu.type] = pmu.name;
      if (!pmu.capabilities.empty()) metadata.pmu_capabilities[pmu.name] = pmu.capabilities;
    }
  }

  int refusal_of(const perf_event_attr& attr, int cpu) const {
    return (*open_)(attr, 0, cpu).error;
  }

  void add_for_each_core_type(const perf_event_attr& attr, std::string name) {
    if (name.empty()) name = default_event_name(attr);
    if (attr.type == PERF_TYPE_SOFTWARE || !host_->is_hybrid()) {
      add_event({attr, name + ":u"}, host_->cpus);
      return;
    }
    for (const CorePmu& pmu : host_->pmus) {
      Event own{attr, fmt::format("{}/{}/u", pmu.name, name)};
      if (attr.type == PERF_TYPE_RAW) {
        own.attr.type = pmu.type;
      } else {
        own.attr.config |= std::uint64_t{pmu.type} << PERF_PMU_TYPE_SHIFT;
      }
      add_event(std::move(own), pmu.cpus);
    }
  }

  void add_event(Event event, const std::vector<int>& cpus) {
    if (const int error = refusal_of(event.attr, cpus.front())) {
      const std::string mode = event.samples(PERF_SAMPLE_BRANCH_STACK) ? request_.lbr_mode() : "";
      const bool is_absent = error == ENOENT || error == EOPNOTSUPP || error == ENODEV;
      if (mode.empty() && event.attr.type != PERF_TYPE_SOFTWARE && is_absent) {
        throw UnavailableError(fmt::format(
            "cannot record {}: this machine has no counter that samples it", event.name));
      }
      throw UnavailableError(fmt::format("cannot record{}{}: {}", mode.empty() ? "" : " ", mode,
                                         host_->explain_refusal(error, mode)));
    }
    plan_.metadata.events.push_back(std::move(event));
    plan_.cpus.push_back(cpus);
  }

  /// Level 1 is not tried, since its ip is that of the next instruction.
  void make_precise(Event& event, int cpu) {
    if (event.attr.type == PERF_TYPE_SOFTWARE)
      throw InputError("the software clock has no precise samples; they need an LBR mode");
    for (const unsigned level : {3U, 2U}) {
      event.attr.precise_ip = level & 3U;
      if (refusal_of(event.attr, cpu) != 0) continue;
      event.name.append(level, 'p');
      return;
    }
    event.attr.precise_ip = 0;
    give_up(
        fmt::format("the kernel refuses PEBS, so the samples of {} are not precise", event.name));
  }

  /// The kernel never says which bit it objects to, so each is tried on top of those it accepts.
  void add_optional_bits(perf_event_attr& attr, int cpu) {
    for (const OptionalBit& bit : optional_bits(request_)) {
      perf_event_attr richer = attr;
      bit.set_in(richer);
      if (refusal_of(richer, cpu) == 0) {
        attr = richer;
      } else {
        give_up(fmt::format("the kernel refuses {}, so {}", bit.name, bit.consequence));
      }
    }
  }

  void give_up(std::string what) {
    if (std::ranges::count(plan_.given_up, what) == 0) plan_.given_up.push_back(std::move(what));
  }

  EventRequest request_;
  const Host* host_;
  const EventOpener* open_;
  EventPlan plan_;
};

}  // namespace

std::string EventRequest::lbr_mode() const {
  if (branches == Branches::none) return "";
  return branches == Branches::any ? "LBR branches" : "LBR call stacks";
}

OpenedEvent open_event(const perf_event_attr& attr, pid_t thread, int cpu) {
  // The kernel writes its own size into an attr that is too long for it.
  perf_event_attr copy = attr;
  const auto number = static_cast<int>(
      ::syscall(SYS_perf_event_open, &copy, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC));
  return {Descriptor(number), number < 0 ? errno : 0};
}

bool is_anchor(const Event& event) {
  return event.samples(PERF_SAMPLE_STACK_USER) && event.attr.mmap == 0;
}

EventPlan plan_events(const EventRequest& request, const Host& host, const EventOpener& open) {
  return Planner(request, host, open).plan();
}

}  // namespace lbrsim::perfdata
