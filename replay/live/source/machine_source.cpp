#include <fmt/format.h>

#include <csignal>

#include "binary/elf/elf_file.hpp"
#include "perfdata/live/buffer_size.hpp"
#include "perfdata/live/held_command.hpp"
#include "perfdata/live/running_process.hpp"
#include "perfdata/live/sampler.hpp"
#include "perfdata/read/round_sorter.hpp"
#include "replay/live/source/held_output.hpp"
#include "replay/live/source/sources.hpp"

namespace lbrsim::replay {
namespace {

using perfdata::Sampler;

constexpr std::chrono::milliseconds longest_live_round{50};

/// Every process outside our PID namespace has the id 0, so what the kernel says of one would be
/// taken for all.
bool describes_outsider(const perfdata::Record& record) {
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) return mmap->pid == 0;
  const auto* comm = std::get_if<perfdata::Comm>(&record);
  return comm != nullptr && comm->pid == 0;
}

class MachineSource : public LiveSource {
 public:
  explicit MachineSource(MachineSourceSettings settings) : settings_(std::move(settings)) {
    const perfdata::Host host = perfdata::Host::read();
    perfdata::EventPlan plan = perfdata::plan_events(settings_.request, host);
    warnings_ = plan.given_up;
    if (const auto vdso = binary::ElfFile::own_vdso())
      plan.metadata.build_ids.push_back({"[vdso]", vdso->build_id()});
    if (settings_.all_processes) mark_as_system_wide(plan.metadata);
    if (!settings_.command.empty()) {
      if (settings_.holds_output) output_ = std::make_unique<HeldOutput>();
      command_ = std::make_unique<perfdata::HeldCommand>(
          settings_.command,
          output_ ? output_->streams() : perfdata::CommandStreams{.output = STDERR_FILENO});
    }
    const std::size_t buffer_bytes =
        settings_.buffer_bytes.value_or(perfdata::default_buffer_bytes(plan));
    sampler_ = std::make_unique<Sampler>(
        std::move(plan), host, sampled_threads(),
        samples_command() ? Sampler::Start::at_exec : Sampler::Start::when_enabled, buffer_bytes);
  }
  MachineSource(const MachineSource&) = delete;
  MachineSource& operator=(const MachineSource&) = delete;

  ~MachineSource() override {
    if (command_) command_->stop(SIGTERM);
    if (output_) output_->pass_on();
  }

  void run(Feed& feed) override {
    if (!samples_command()) sampler_->enable();
    feed.put(
        std::make_unique<FeedStart>(FeedStart{.metadata = sampler_->metadata(), .title = title()}));
    for (std::string& warning : warnings_) feed.put(FeedWarning{std::move(warning)});
    describe_processes(feed);
    // Any sooner, its samples from before the exec would be named by the program after it.
    if (command_) command_->release();
    const auto start = std::chrono::steady_clock::now();
    while (!has_ended()) {
      sampler_->wait(longest_live_round, output_ ? output_->descriptor() : -1);
      if (output_) output_->collect();
      drain(feed);
      feed.advance_to(std::chrono::steady_clock::now() - start);
    }
    finish(feed);
  }

 private:
  /// The resolver knows such a capture by these two signs.
  static void mark_as_system_wide(perfdata::Metadata& metadata) {
    metadata.command_line.emplace_back("-a");
    for (perfdata::Event& event : metadata.events) event.attr.sample_type |= PERF_SAMPLE_CPU;
  }

  bool samples_command() const { return !settings_.all_processes && settings_.processes.empty(); }

  std::vector<pid_t> sampled_threads() const {
    if (settings_.all_processes) return {Sampler::every_thread};
    if (samples_command()) return {command_->pid()};
    std::vector<pid_t> threads;
    for (const pid_t process : settings_.processes)
      std::ranges::copy(perfdata::threads_of(process), std::back_inserter(threads));
    // A thread that is named twice must not be sampled twice.
    std::ranges::sort(threads);
    threads.erase(std::ranges::unique(threads).begin(), threads.end());
    return threads;
  }

  std::string title() const {
    if (settings_.all_processes) return "all processes";
    if (samples_command()) return fmt::format("{}", fmt::join(settings_.command, " "));
    return fmt::format("process {}", fmt::join(settings_.processes, ", "));
  }

  void describe_processes(Feed& feed) const {
    if (settings_.all_processes)
      feed.put(FeedRecord{perfdata::OwnedRecord(perfdata::Comm{{0, 0}, "[outside]"})});
    for (const pid_t process :
         settings_.all_processes ? perfdata::running_processes() : settings_.processes) {
      perfdata::describe_running_process(process, [&](const perfdata::Record& record) {
        feed.put(FeedRecord{perfdata::OwnedRecord(record)});
      });
    }
  }

  bool has_ended() {
    return (command_ && command_->has_ended()) ||
           (!settings_.processes.empty() && sampler_->all_have_ended());
  }

  void drain(Feed& feed) {
    sampler_->drain([&](const perfdata::Record& record, Bytes /*stored*/) {
      if (!describes_outsider(record))
        sorter_.push(stamp_of(record).time, {perfdata::OwnedRecord(record)});
    });
    sorter_.end_round();
    pass_on(feed);
    if (sampler_->throttles() > 0 && !std::exchange(was_throttled_, true))
      feed.offer(FeedWarning{"the kernel paused sampling because it took too long; lower -F"});
  }

  void pass_on(Feed& feed) {
    while (FeedRecord* item = sorter_.pop()) feed.offer(std::move(*item));
  }

  void finish(Feed& feed) {
    sampler_->disable();
    drain(feed);
    sorter_.release_all();
    pass_on(feed);
    feed.put(FeedRecord{perfdata::OwnedRecord(perfdata::Lost{{}, sampler_->unreported_losses()})});
    if (!command_ || !command_->has_ended() || command_->wait().status == 0) return;
    feed.put(FeedWarning{settings_.command.front() + " " + command_->wait().text()});
  }

  MachineSourceSettings settings_;
  std::vector<std::string> warnings_;
  std::unique_ptr<HeldOutput> output_;
  std::unique_ptr<perfdata::HeldCommand> command_;
  std::unique_ptr<Sampler> sampler_;
  perfdata::RoundSorter<FeedRecord> sorter_;
  bool was_throttled_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> machine_source(MachineSourceSettings settings) {
  return std::make_unique<MachineSource>(std::move(settings));
}

}  // namespace lbrsim::replay
