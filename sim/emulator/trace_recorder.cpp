#include "sim/emulator/trace_recorder.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/files/input_file.hpp"
#include "binary/elf/elf_file.hpp"
#include "sim/emulator/inbox.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::size_t max_jit_map_bytes = 1U << 30U;

std::string rest_of(ByteReader& body) { return std::string(text_of(body.take(body.remaining()))); }

void read_moment(ByteReader& body, Lbr& ring, Moment& moment) {
  const auto message = body.read<MomentMessage>();
  ring.restore(static_cast<unsigned>(message.top % ring.depth()),
               body.array<Lbr::Slot>(ring.depth()));
  moment = {message.ip,
            message.stack_pointer,
            &ring,
            {},
            body.array<TakenBranch>(message.recent_branches)};
}

void read_interrupt(ByteReader& body, Lbr& ring, Interruption& interrupt) {
  read_moment(body, ring, interrupt);
  const auto message = body.read<InterruptMessage>();
  interrupt.registers = message.registers;
  const auto chain = body.array<Address>(message.chain_words);
  interrupt.frame_chain.assign(chain.begin(), chain.end());
  const Bytes stack = body.take(message.stack_bytes);
  interrupt.stack.assign(stack.begin(), stack.end());
}

}  // namespace

TraceRecorder::TraceRecorder(const TraceSettings& settings, const Sampling& sampling,
                             const Lbr& ring, const std::string& folder)
    : settings_(&settings), case_(*settings.cpu, sampling, folder), rings_(3, ring) {}

void TraceRecorder::handle(const MessageHeader& header, ByteReader body) {
  const perfdata::Stamp stamp = case_.stamp(header.thread.pid, header.thread.tid);
  switch (header.kind) {
    case MessageKind::exec:
    case MessageKind::rename:
      case_.add_record(perfdata::Comm{stamp, rest_of(body), header.kind == MessageKind::exec});
      break;
    case MessageKind::fork: {
      if (half_announced_.erase(stamp.tid) > 0) break;
      half_announced_.insert(stamp.tid);
      const auto parent = body.read<ThreadId>();
      case_.add_record(perfdata::Fork{stamp, parent.pid, parent.tid});
      break;
    }
    case MessageKind::exit:
      stacks_.erase(stamp.tid);
      case_.add_record(perfdata::Exit{stamp});
      break;
    case MessageKind::mapping: add_mapping(stamp, body); break;
    case MessageKind::unmapping: {
      const auto mapping = body.read<MappingMessage>();
      case_.unmap(stamp.pid, Address{mapping.start}, mapping.length);
      break;
    }
    case MessageKind::sample:
    case MessageKind::anchor: add_sample(header, body); break;
    case MessageKind::tally:
    case MessageKind::last_tally:
      case_.add_tally(stamp.pid,
                      body.array<TalliedBranch>(body.remaining() / sizeof(TalliedBranch)),
                      header.kind == MessageKind::last_tally);
      break;
    case MessageKind::warning: warnings_.insert(rest_of(body)); break;
    case MessageKind::unknown_instruction: {
      const std::string cause = explain_unknown_instruction(body.take(body.remaining()));
      if (!cause.empty()) warnings_.insert(cause);
      break;
    }
  }
}

void TraceRecorder::add_mapping(const perfdata::Stamp& stamp, ByteReader& body) {
  const auto mapping = body.read<MappingMessage>();
  const std::string path = rest_of(body);
  const bool is_file = path.starts_with('/') && path != "//anon" && !path.starts_with("/memfd:") &&
                       !path.starts_with("/dev/zero");
  if (!is_file) generating_code_.insert(stamp.pid);
  case_.add_record(perfdata::Mmap{stamp, false, true, mapping.start, mapping.length,
                                  mapping.file_offset, is_file ? keep_binary(path) : "//anon"});
}

std::string TraceRecorder::keep_binary(const std::string& path) {
  if (const auto code = binary::ElfFile::open(path)) return case_.keep_binary(*code, path);
  warnings_.insert(path + ": this code could not be kept, and will have no names");
  return path;
}

std::optional<StackId> TraceRecorder::read_truth(std::uint32_t tid, const SampleMessage& message,
                                                 ByteReader& body) {
  if (message.doubt != Doubt::none) return std::nullopt;
  std::vector<StackId>& stack = stacks_[tid];
  stack.resize(std::min<std::uint64_t>(stack.size(), message.kept_sites));
  const auto innermost = [&] { return stack.empty() ? empty_stack : stack.back(); };
  for (const Address site : body.array<Address>(message.added_sites))
    stack.push_back(case_.writer().truth().push(innermost(), site));
  return innermost();
}

void TraceRecorder::add_sample(const MessageHeader& header, ByteReader& body) {
  const auto [pid, tid] = header.thread;
  const auto message = body.read<SampleMessage>();
  const std::optional<StackId> truth = read_truth(tid, message, body);
  const bool is_anchor = header.kind == MessageKind::anchor;
  SampleFacts facts;
  if (!is_anchor && case_.sampling().pebs_timing) {
    read_moment(body, rings_[0], facts.before);
    read_moment(body, rings_[1], facts.after);
    read_interrupt(body, rings_[2], facts.interrupt);
  } else {
    read_interrupt(body, rings_[0], facts.interrupt);
    facts = SampleFacts::at_once(std::move(facts.interrupt));
  }
  // A thread moves between cores only for the sake of their rings.
  if (case_.sampling().ring_per_core_type) facts.cpu = message.cpu;
  if (is_anchor) {
    case_.add_anchor(pid, tid, facts.interrupt, truth);
    return;
  }
  if (!truth) ++unscored_[std::string(cause_of(message.doubt))];
  case_.add_sample(pid, tid, facts, message.period, truth, message.instructions);
}

TraceSummary TraceRecorder::commit() {
  for (const std::uint32_t pid : generating_code_) {
    const std::string name = fmt::format("perf-{}.map", pid);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file("/tmp/" + name, ignored)) continue;
    case_.writer().narrow_audience_to(InputFile("/tmp/" + name).audience());
    case_.writer().add_file(name, bytes_of(read_text_file("/tmp/" + name, max_jit_map_bytes)));
  }
  case_.commit({.name = std::filesystem::path(settings_->command[0]).filename(),
                .source = "emulator",
                .seed = settings_->seed,
                .command = settings_->command,
                .unscored_causes = unscored_});
  return {.samples = case_.sample_count(), .warnings = {warnings_.begin(), warnings_.end()}};
}

}  // namespace lbrsim::sim
