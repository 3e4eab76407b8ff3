#include "sim/emulator/trace_recorder.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "binary/elf/elf_file.hpp"
#include "perfdata/io/input_file.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::uint64_t samples_per_round = 512;
constexpr std::size_t max_jit_map_bytes = 1U << 30U;

std::string rest_of(ByteReader& body) { return std::string(text_of(body.take(body.remaining()))); }

}  // namespace

TraceRecorder::TraceRecorder(const TraceSettings& settings, const std::string& folder)
    : settings_(&settings),
      driver_(*settings.cpu, settings.sampling),
      case_(folder, driver_.metadata(settings.cpu->hybrid ? 2 : 1)),
      clock_(boot_time) {}

void TraceRecorder::handle(const MessageHeader& header, ByteReader body) {
  const perfdata::Stamp stamp{header.thread.pid, header.thread.tid, ++clock_, 0};
  switch (header.kind) {
    case MessageKind::exec:
      has_started_ = true;
      case_.capture().write(perfdata::Comm{stamp, rest_of(body), true});
      break;
    case MessageKind::fork: {
      const auto parent = body.read<ThreadId>();
      case_.capture().write(perfdata::Fork{stamp, parent.pid, parent.tid});
      break;
    }
    case MessageKind::exit:
      stacks_.erase(stamp.tid);
      case_.capture().write(perfdata::Exit{stamp});
      break;
    case MessageKind::mapping: add_mapping(stamp, body); break;
    case MessageKind::stack: update_stack(stamp.tid, body); break;
    case MessageKind::sample: add_sample(stamp, body.read<SampleMessage>()); break;
    case MessageKind::unfollowed:
      warnings_.insert("not followed, and run natively: " + rest_of(body));
      break;
  }
}

void TraceRecorder::add_mapping(const perfdata::Stamp& stamp, ByteReader& body) {
  const auto mapping = body.read<MappingMessage>();
  const std::string path = rest_of(body);
  const bool is_file = path.starts_with('/') && path != "//anon" && !path.starts_with("/memfd:") &&
                       !path.starts_with("/dev/zero");
  if (!is_file) generating_code_.insert(stamp.pid);
  case_.capture().write(perfdata::Mmap{stamp, false, true, mapping.start, mapping.length,
                                       mapping.file_offset,
                                       is_file ? keep_binary(path) : "//anon"});
}

std::string TraceRecorder::keep_binary(const std::string& path) {
  const auto elf = binary::ElfFile::open(path);
  if (!elf) {
    warnings_.insert(path + ": this code could not be kept, and will have no names");
    return path;
  }
  const Bytes content = std::as_bytes(elf->content());
  const bool has_id = !elf->build_id().empty();
  const std::string id =
      has_id ? elf->build_id() : fmt::format("{:016x}", stable_hash(text_of(content)));
  const auto [entry, is_new] = kept_paths_.try_emplace(id + path);
  if (!is_new) return entry->second;
  // A capture ties one build id to each path. A file without an id, or a second build at one path,
  // goes by its place in the case instead.
  const bool goes_by_path = has_id && kept_paths_.try_emplace(path).second;
  entry->second =
      goes_by_path ? path : CaseWriter::binary_path(id, std::filesystem::path(path).filename());
  if (has_id) {
    case_.add_binary({entry->second, id}, content);
  } else {
    case_.add_file(entry->second, content);
  }
  return entry->second;
}

void TraceRecorder::update_stack(std::uint32_t tid, ByteReader& body) {
  std::vector<StackId>& stack = stacks_[tid];
  stack.resize(std::min<std::uint64_t>(stack.size(), body.u64()));
  while (body.remaining() > 0) {
    stack.push_back(
        case_.truth().push(stack.empty() ? empty_stack : stack.back(), body.read<Address>()));
  }
}

void TraceRecorder::add_sample(const perfdata::Stamp& stamp, const SampleMessage& message) {
  perfdata::Stamp at = stamp;
  at.time = clock_ += message.period + interrupt_cycles;
  driver_.read_entries(message.lbr, entries_);
  perfdata::Sample sample =
      driver_.make_sample(at, {message.ip, message.stack_pointer}, entries_, message.lbr);
  sample.period = message.period;
  case_.capture().write(sample);
  const std::vector<StackId>& stack = stacks_[at.tid];
  case_.truth().write(
      TrueSample{at.time, message.ip, at.pid, at.tid, stack.empty() ? empty_stack : stack.back()});
  if (++sample_count_ % samples_per_round == 0) case_.capture().end_round();
}

TraceSummary TraceRecorder::commit() {
  for (const std::uint32_t pid : generating_code_) {
    const std::string name = fmt::format("perf-{}.map", pid);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file("/tmp/" + name, ignored)) continue;
    case_.add_file(name, bytes_of(read_text_file("/tmp/" + name, max_jit_map_bytes)));
  }
  case_.commit({.name = std::filesystem::path(settings_->command[0]).filename(),
                .source = "emulator",
                .cpu = std::string(settings_->cpu->name),
                .seed = settings_->seed,
                .period = settings_->sampling.period,
                .command = settings_->command,
                .register_reads = driver_.register_reads()});
  return {.samples = sample_count_, .warnings = {warnings_.begin(), warnings_.end()}};
}

}  // namespace lbrsim::sim
