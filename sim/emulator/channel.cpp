#include "sim/emulator/channel.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/errors.hpp"

namespace lbrsim::sim {
namespace {

constexpr const char* channel_name = "the emulator's channel";
constexpr unsigned full_queue_wait_microseconds = 500;

}  // namespace

Channel::Channel(const Descriptor& memory, std::string path) : path_(std::move(path)) {
  void* start =
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory.number(), 0);
  if (start == MAP_FAILED) throw InputError::from_errno(channel_name, "map");
  shared_.reset(static_cast<Shared*>(start),
                [](Shared* shared) { ::munmap(shared, sizeof(Shared)); });
}

Channel Channel::create(const EmulationSettings& settings) {
  Descriptor memory(::memfd_create("lbrsim", MFD_CLOEXEC));
  if (::ftruncate(memory.number(), sizeof(Shared)) != 0)
    throw InputError::from_errno(channel_name, "create");
  Channel channel(memory, fmt::format("/proc/{}/fd/{}", ::getpid(), memory.number()));
  channel.memory_ = std::move(memory);
  Shared& shared = *std::construct_at(channel.shared_.get());
  shared.settings = settings;
  shared.reader = ::getpid();
  pthread_mutexattr_t attributes;
  ::pthread_mutexattr_init(&attributes);
  ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&shared.writer_lock, &attributes);
  return channel;
}

Channel Channel::open(const std::string& path) {
  return {Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC)), path};
}

bool Channel::has_reader() const {
  const pid_t reader = shared_->reader;
  return reader != 0 && (::kill(reader, 0) == 0 || errno != ESRCH);
}

void Channel::copy_in(std::uint64_t position, Bytes source) {
  const std::span rest = std::span(shared_->bytes).subspan(position % shared_->bytes.size());
  const std::size_t before_end = std::min(source.size(), rest.size());
  std::ranges::copy(source.first(before_end), rest.begin());
  std::ranges::copy(source.subspan(before_end), shared_->bytes.begin());
}

void Channel::copy_out(std::uint64_t position, std::span<std::byte> target) const {
  const Bytes rest = Bytes(shared_->bytes).subspan(position % shared_->bytes.size());
  const std::size_t before_end = std::min(target.size(), rest.size());
  std::ranges::copy(rest.first(before_end), target.begin());
  std::ranges::copy(Bytes(shared_->bytes).first(target.size() - before_end),
                    target.subspan(before_end).begin());
}

void Channel::send(MessageKind kind, ThreadId thread, Bytes first, Bytes second) {
  const MessageHeader header{kind, static_cast<std::uint32_t>(first.size() + second.size()),
                             thread};
  // A writer that was killed with the lock had published nothing, so there is nothing to repair.
  if (::pthread_mutex_lock(&shared_->writer_lock) == EOWNERDEAD)
    ::pthread_mutex_consistent(&shared_->writer_lock);
  std::uint64_t position = shared_->written;
  const auto fits = [&] {
    return position + sizeof(header) + header.size - shared_->read.load() <= shared_->bytes.size();
  };
  while (!fits() && has_reader()) ::usleep(full_queue_wait_microseconds);
  if (fits()) {
    for (const Bytes part : {bytes_of_value(header), first, second}) {
      copy_in(position, part);
      position += part.size();
    }
    shared_->written = position;
  }
  ::pthread_mutex_unlock(&shared_->writer_lock);
}

bool Channel::receive(const std::function<void(const MessageHeader&, ByteReader)>& handle) {
  const std::uint64_t start = shared_->read;
  const std::uint64_t end = shared_->written;
  std::vector<std::byte> body;
  for (std::uint64_t position = start; position < end; shared_->read = position) {
    MessageHeader header;
    copy_out(position, std::as_writable_bytes(std::span(&header, 1)));
    // The program shares its address space with the plugin, and a wild write can land here.
    if (header.size > max_message_bytes)
      throw InputError::in_file(channel_name, "the program wrote over it");
    body.resize(header.size);
    copy_out(position + sizeof(header), body);
    handle(header, ByteReader(body, channel_name, position, "message"));
    position += sizeof(header) + header.size;
  }
  return start != end;
}

}  // namespace lbrsim::sim
