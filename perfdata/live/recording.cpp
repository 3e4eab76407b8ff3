#include "perfdata/live/recording.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "perfdata/live/buffer_size.hpp"
#include "perfdata/live/running_process.hpp"
#include "perfdata/live/stop_signals.hpp"

namespace lbrsim::perfdata {
namespace {

constexpr std::chrono::milliseconds longest_round{50};

}  // namespace

Recording::Recording(RecordSettings settings) : settings_(std::move(settings)) {
  if (settings_.command.empty() && !settings_.process) {
    throw InputError("name a program or a process, as in: lbrsim record -- ls -l");
  }
  const Host host = settings_.cpus.empty() ? Host::read() : Host::read().limited_to(settings_.cpus);
  EventPlan plan = plan_events(settings_.request, host);
  summary_.warnings = plan.given_up;
  wanted_buffer_bytes_ = settings_.buffer_bytes.value_or(default_buffer_bytes(plan));
  if (!settings_.command.empty()) {
    command_ = std::make_unique<HeldCommand>(settings_.command,
                                             CommandStreams{.output = settings_.output_descriptor});
    if (!settings_.cpus.empty()) command_->pin_to(settings_.cpus);
  }
  sampler_ = std::make_unique<Sampler>(
      std::move(plan), host,
      settings_.process ? threads_of(*settings_.process) : std::vector{command_->pid()},
      settings_.process ? Sampler::Start::when_enabled : Sampler::Start::at_exec,
      wanted_buffer_bytes_);
}

RecordSummary Recording::run(Writer& output) {
  StopSignals signals;
  if (settings_.process) {
    // In this order a mapping made meanwhile is told twice, rather than never.
    sampler_->enable();
    describe_running_process(*settings_.process,
                             [&](const Record& record) { output.write(record); });
  }
  if (command_) command_->release();
  std::optional<StopSignals::Received> stop;
  while (!stop && !has_ended()) {
    sampler_->wait(longest_round, signals.descriptor());
    write_round(output);
    stop = signals.take();
  }
  sampler_->disable();
  write_round(output);
  account_for_losses(output);
  if (stop) summary_.stop_signal = stop->number;
  if (!command_) return summary_;
  if (stop) {
    summary_.command_end = command_->stop(stop->from_terminal ? 0 : stop->number);
  } else if (settings_.process && !command_->has_ended()) {
    command_->stop(SIGTERM);
  } else {
    summary_.command_end = command_->wait();
  }
  return summary_;
}

bool Recording::has_ended() {
  // The events of a command also end when it executes a set-user-ID program, which runs on.
  return (command_ && command_->has_ended()) || (settings_.process && sampler_->all_have_ended());
}

void Recording::write_round(Writer& output) {
  bool has_records = false;
  sampler_->drain([&](const Record& record, Bytes stored) {
    has_records = true;
    const auto* sample = std::get_if<Sample>(&record);
    if (sample == nullptr) {
      output.write_stored(stored);
      return;
    }
    ++summary_.samples;
    if (sample->time > latest_.time) latest_ = static_cast<const Stamp&>(*sample);
    // Encoding it anew leaves out the unused part of the stack copy.
    output.write(record);
  });
  if (has_records) output.end_round();
}

void Recording::account_for_losses(Writer& output) {
  const std::uint64_t unreported = sampler_->unreported_losses();
  if (unreported > 0) output.write(Lost{latest_, unreported});
  if (unreported + sampler_->reported_losses() > 0) {
    const bool is_limited = sampler_->buffer_bytes() < wanted_buffer_bytes_;
    summary_.warnings.push_back(
        fmt::format("the buffers of {} KiB overflowed; lower -F, or raise {}",
                    sampler_->buffer_bytes() >> 10U, is_limited ? "'ulimit -l'" : "-m"));
  }
  if (sampler_->throttles() > 0) {
    summary_.warnings.push_back(
        fmt::format("the kernel paused sampling {} because it took too long; lower -F",
                    counted(sampler_->throttles(), "time")));
  }
}

}  // namespace lbrsim::perfdata
