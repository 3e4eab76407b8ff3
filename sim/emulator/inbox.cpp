#include "sim/emulator/inbox.hpp"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

constexpr const char* inbox_name = "the emulator's messages";
constexpr int pipe_bytes = 1 << 20;
constexpr std::size_t most_complaints = 20;

/// Empty for the lines that only repeat how the program ended, or give Valgrind's own stack.
std::string complaint_in(std::string_view line) {
  // "==123== " or "--123-- ".
  if (line.starts_with("==") || line.starts_with("--"))
    line = trimmed(line.substr(std::min(line.size(), line.find(' '))));
  constexpr std::string_view unknown_call = "WARNING: unhandled amd64-linux syscall: ";
  if (line.starts_with(unknown_call)) {
    return fmt::format("Valgrind does not know system call {}, so the program got ENOSYS",
                       line.substr(unknown_call.size()));
  }
  for (const std::string_view start : {"valgrind:", "Valgrind:", "vex:", "lbrsim:", "Use --max-",
                                       "Unsupported clone", "EXEC FAILED", "Valgrind's memory"}) {
    if (line.starts_with(start)) return fmt::format("Valgrind says: {}", line);
  }
  return "";
}

}  // namespace

Inbox::Inbox()
    : pipe_(open_pipe(inbox_name)),
      log_(::memfd_create("valgrind", MFD_CLOEXEC)),
      buffer_(pipe_bytes + PIPE_BUF) {
  if (!log_.is_open()) throw InputError::from_errno(inbox_name, "create");
  ::fcntl(pipe_.reading.number(), F_SETFL, O_NONBLOCK);
  ::fcntl(pipe_.reading.number(), F_SETPIPE_SZ, pipe_bytes);
}

void Inbox::introduce(Handover& handover) const {
  handover.reader = ::getpid();
  handover.messages = pipe_.writing.number();
  handover.log = log_.number();
}

bool Inbox::receive(const Handler& handle) {
  read_log();
  const ssize_t count =
      ::read(pipe_.reading.number(), &buffer_.at(filled_), buffer_.size() - filled_);
  if (count <= 0) return false;
  Bytes rest = Bytes(buffer_).first(filled_ + static_cast<std::size_t>(count));
  while (rest.size() >= sizeof(MessageHeader)) {
    ByteReader reader(rest, inbox_name, 0, "message");
    const auto header = reader.read<MessageHeader>();
    // The program shares its address space with the tool, and a wild write can land there.
    if (header.size > MessageHeader::max_piece_bytes)
      reader.fail("the program wrote over the emulator");
    if (header.size > reader.remaining()) break;
    add_piece(header, reader.take(header.size), handle);
    rest = rest.subspan(reader.position());
  }
  std::ranges::copy(rest, buffer_.begin());
  filled_ = rest.size();
  return true;
}

void Inbox::add_piece(const MessageHeader& header, Bytes piece, const Handler& handle) {
  std::vector<std::byte>& message = unfinished_[header.thread.tid];
  if (header.is_first_piece) message.clear();
  message.insert(message.end(), piece.begin(), piece.end());
  if (!header.is_last_piece) return;
  handle(header, ByteReader(message, inbox_name, 0, "message"));
  if (header.kind == MessageKind::exit) unfinished_.erase(header.thread.tid);
}

void Inbox::read_log() {
  std::array<char, 1U << 14U> text;  // NOLINT(*-member-init): nearly always left empty
  const ssize_t count = ::pread(log_.number(), text.data(), text.size(), 0);
  if (count <= 0 || ::ftruncate(log_.number(), 0) != 0) return;
  for (const std::string_view line :
       split_list({text.data(), static_cast<std::size_t>(count)}, '\n')) {
    const std::string complaint = complaint_in(line);
    if (!complaint.empty() && complaints_.size() < most_complaints) complaints_.insert(complaint);
  }
}

std::string explain_unknown_instruction(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  if (ZYAN_FAILED(
          ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &decoded)))
    return "";
  const std::string_view mnemonic = ZydisMnemonicGetString(decoded.mnemonic);
  if (mnemonic.starts_with("ud")) return "";
  const std::string_view set = ZydisISASetGetString(decoded.meta.isa_set);
  return fmt::format(
      "Valgrind cannot run the {} instruction {}, so the program got SIGILL; build it for an "
      "older CPU, as with -march=x86-64-v3",
      set.starts_with("AVX512") ? "AVX-512" : set, mnemonic);
}

}  // namespace lbrsim::sim
