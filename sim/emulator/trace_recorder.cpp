#include "sim/emulator/trace_recorder.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/files/input_file.hpp"
#include "binary/elf/elf_file.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::size_t max_jit_map_bytes = 1U << 30U;

std::string rest_of(ByteReader& body) { return std::string(text_of(body.take(body.remaining()))); }

}  // namespace

TraceRecorder::TraceRecorder(const TraceSettings& settings, const std::string& folder)
    : settings_(&settings), case_(*settings.cpu, settings.sampling, folder) {}

void TraceRecorder::handle(const MessageHeader& header, ByteReader body) {
  const perfdata::Stamp stamp = case_.stamp(header.thread.pid, header.thread.tid);
  switch (header.kind) {
    case MessageKind::exec:
      has_started_ = true;
      case_.writer().capture().write(perfdata::Comm{stamp, rest_of(body), true});
      break;
    case MessageKind::fork: {
      const auto parent = body.read<ThreadId>();
      case_.writer().capture().write(perfdata::Fork{stamp, parent.pid, parent.tid});
      break;
    }
    case MessageKind::exit:
      stacks_.erase(stamp.tid);
      case_.writer().capture().write(perfdata::Exit{stamp});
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
  case_.writer().capture().write(perfdata::Mmap{stamp, false, true, mapping.start, mapping.length,
                                                mapping.file_offset,
                                                is_file ? keep_binary(path) : "//anon"});
}

std::string TraceRecorder::keep_binary(const std::string& path) {
  if (const auto code = binary::ElfFile::open(path)) return case_.keep_binary(*code, path);
  warnings_.insert(path + ": this code could not be kept, and will have no names");
  return path;
}

void TraceRecorder::update_stack(std::uint32_t tid, ByteReader& body) {
  std::vector<StackId>& stack = stacks_[tid];
  stack.resize(std::min<std::uint64_t>(stack.size(), body.u64()));
  while (body.remaining() > 0) {
    stack.push_back(case_.writer().truth().push(stack.empty() ? empty_stack : stack.back(),
                                                body.read<Address>()));
  }
}

void TraceRecorder::add_sample(const perfdata::Stamp& stamp, const SampleMessage& message) {
  const std::vector<StackId>& stack = stacks_[stamp.tid];
  case_.add_sample(stamp.pid, stamp.tid,
                   SampleFacts::at_once({{message.ip, message.stack_pointer, &message.lbr}}),
                   message.period, stack.empty() ? empty_stack : stack.back());
}

TraceSummary TraceRecorder::commit() {
  for (const std::uint32_t pid : generating_code_) {
    const std::string name = fmt::format("perf-{}.map", pid);
    std::error_code ignored;
    if (!std::filesystem::is_regular_file("/tmp/" + name, ignored)) continue;
    case_.writer().add_file(name, bytes_of(read_text_file("/tmp/" + name, max_jit_map_bytes)));
  }
  case_.commit({.name = std::filesystem::path(settings_->command[0]).filename(),
                .source = "emulator",
                .seed = settings_->seed,
                .command = settings_->command});
  return {.samples = case_.sample_count(), .warnings = {warnings_.begin(), warnings_.end()}};
}

}  // namespace lbrsim::sim
