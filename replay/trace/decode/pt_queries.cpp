#include "replay/trace/decode/pt_queries.hpp"

#include <intel-pt.h>

#include <utility>

#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

/// A TSC packet has only the lower bits of the counter.
constexpr unsigned dropped_counter_bits = 8;

/// From "GenuineIntel,6,78,3".
void name_cpu(std::string_view cpuid, pt_config& config) {
  const auto parts = split_list(cpuid, ',');
  if (parts.size() != 4 || parts[0] != "GenuineIntel") return;
  config.cpu = {pcv_intel, parse_number<std::uint16_t>(parts[1]).value_or(0),
                parse_number<std::uint8_t>(parts[2]).value_or(0),
                parse_number<std::uint8_t>(parts[3]).value_or(0)};
  if (pt_cpu_errata(&config.errata, &config.cpu) < 0) config.errata = {};
}

PtEvent meaning_of(const pt_event& event) {
  using Kind = PtEvent::Kind;
  const auto& detail = event.variant;
  const auto if_known = [&](std::uint64_t ip) { return event.ip_suppressed != 0 ? 0 : ip; };
  if (event.type == ptev_exec_mode && detail.exec_mode.mode != ptem_64bit &&
      (event.status_update == 0 || event.ip_suppressed == 0)) {
    throw LostTrack{"the code is not 64-bit"};
  }
  // From 2.1 on, libipt repeats at each PSB that tracing is on. That is no start of it.
  if (event.status_update != 0) return {};
  switch (event.type) {
    case ptev_enabled: return {.kind = Kind::begin, .to = detail.enabled.ip};
    case ptev_disabled: return {.kind = Kind::end, .to = if_known(detail.disabled.ip)};
    case ptev_async_disabled: return {Kind::interrupt, detail.async_disabled.at};
    case ptev_async_branch:
      return {Kind::interrupt, detail.async_branch.from, if_known(detail.async_branch.to)};
    case ptev_overflow: return {.kind = Kind::overflow, .to = if_known(detail.overflow.ip)};
    default: return {};  // about time, power or paging
  }
}

}  // namespace

PtMachine::PtMachine(const perfdata::Metadata& metadata, const perfdata::TraceInfo& info,
                     std::uint64_t counter_reference)
    : cpuid(metadata.cpuid), reference(counter_reference) {
  if (!is_timed_trace(metadata, info)) return;
  clock = info.clock;
  const std::uint64_t config = tracing_event(metadata, info)->attr.config;
  mini_period = (config >> perfdata::pt_config_bits::mini_period_shift) & 0xfU;
}

void PtQueries::Free::operator()(pt_query_decoder* decoder) const { pt_qry_free_decoder(decoder); }

PtQueries::PtQueries(Bytes segment, const PtMachine& machine) : machine_(&machine) {
  pt_config config{};
  config.size = sizeof(config);
  // libipt has one configuration for encoders and decoders, and only reads here.
  config.begin = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(segment.data()));
  config.end = config.begin + segment.size();
  name_cpu(machine.cpuid, config);
  if (machine.clock) {
    config.cpuid_0x15_eax = machine.clock->crystal_denominator;
    config.cpuid_0x15_ebx = machine.clock->crystal_numerator;
    config.nom_freq = machine.clock->nominal_ratio;
    config.mtc_freq = machine.mini_period;
  }
  decoder_.reset(pt_qry_alloc_decoder(&config));
  if (!decoder_) throw std::bad_alloc();
}

std::optional<PtEvent> PtQueries::start() {
  std::uint64_t ip = 0;
  const int status = pt_qry_sync_forward(decoder_.get(), &ip);
  if (status == -pte_eos) return std::nullopt;
  take_status(status);
  PtEvent sync{.kind = PtEvent::Kind::sync, .to = (status & pts_ip_suppressed) != 0 ? 0 : ip};
  // Only the events that the PSB brings are sure to have its time.
  read_ahead_ = next_event();
  sync.time = read_ahead_ ? read_ahead_->time : time();
  return sync;
}

std::optional<PtEvent> PtQueries::next_event() {
  if (read_ahead_) return std::exchange(read_ahead_, std::nullopt);
  if ((status_ & pts_event_pending) == 0) return std::nullopt;
  pt_event event{};
  const int status = pt_qry_event(decoder_.get(), &event, sizeof(event));
  if (status == -pte_eos) {
    status_ = pts_eos;
    return std::nullopt;
  }
  take_status(status);
  PtEvent meaning = meaning_of(event);
  meaning.time = event.has_tsc != 0 ? time_at(event.tsc) : time_;
  // libipt 2.0 dates an overflow by its start, though tracing resumes at its end.
  if (meaning.kind == PtEvent::Kind::overflow) meaning.time = time();
  return meaning;
}

bool PtQueries::has_ended() const { return (status_ & pts_eos) != 0; }

std::optional<bool> PtQueries::is_taken() {
  int answer = 0;
  const int status = pt_qry_cond_branch(decoder_.get(), &answer);
  if (status == -pte_bad_query) return std::nullopt;
  take_status(status);
  return answer != 0;
}

std::uint64_t PtQueries::target() {
  std::uint64_t answer = 0;
  take_status(pt_qry_indirect_branch(decoder_.get(), &answer));
  return answer;
}

std::uint64_t PtQueries::time() {
  std::uint64_t ticks = 0;
  if (!machine_->clock || pt_qry_time(decoder_.get(), &ticks, nullptr, nullptr) < 0) return time_;
  return time_at(ticks);
}

void PtQueries::take_status(int status) {
  if (status < 0) throw LostTrack{std::string("libipt: ") + pt_errstr(pt_errcode(status))};
  status_ = status;
}

std::uint64_t PtQueries::time_at(std::uint64_t ticks) {
  if (!machine_->clock || std::exchange(ticks_, ticks) == ticks) return time_;
  // The whole counter is the one with these lower bits that is nearest to the reference.
  const auto distance =
      static_cast<std::int64_t>((ticks - machine_->reference) << dropped_counter_bits) /
      (1 << dropped_counter_bits);
  time_ = machine_->clock->time_of(machine_->reference + static_cast<std::uint64_t>(distance));
  return time_;
}

}  // namespace lbrsim::replay
