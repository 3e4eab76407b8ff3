#include "sim/emulator/plugin/guest_process.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/process/argument_pointers.hpp"
#include "perfdata/live/running_process.hpp"

namespace lbrsim::sim {
namespace {

std::string own_file() {
  static const char anchor = 0;
  Dl_info info{};
  ::dladdr(&anchor, &info);
  return info.dli_fname;
}

}  // namespace

GuestProcess::GuestProcess(PluginOptions options)
    : options_(std::move(options)), channel_(Channel::open(options_.channel)) {}

const Block& GuestProcess::describe(const qemu::TranslationBlock* translation) {
  using binary::Flow;
  Block block{.instructions = static_cast<std::uint32_t>(qemu_plugin_tb_n_insns(translation))};
  bool copies_stack_pointer = false;
  const std::scoped_lock lock(lock_);
  for (std::size_t position = 0; position < block.instructions; ++position) {
    const qemu::Instruction* handle = qemu_plugin_tb_get_insn(translation, position);
    const std::span code(static_cast<const std::uint8_t*>(qemu_plugin_insn_data(handle)),
                         qemu_plugin_insn_size(handle));
    block.last = Address{qemu_plugin_insn_vaddr(handle)};
    block.end = block.last + code.size();
    if (position == 0) block.start = block.last;
    if (blocks_.empty() && position == 0) {
      guest_base_ =
          reinterpret_cast<std::uintptr_t>(qemu_plugin_insn_haddr(handle)) - raw(block.start);
    }
    const auto instruction =
        binary::decode_instruction(code, raw(block.last)).value_or(binary::Instruction{});
    block.flow = instruction.flow;
    block.target = Address{instruction.target.value_or(0)};
    block.may_switch_stack =
        block.may_switch_stack || instruction.stack_write == binary::StackWrite::load;
    copies_stack_pointer =
        copies_stack_pointer || instruction.stack_write == binary::StackWrite::copy;
  }
  // A copy into the stack pointer is also how alloca works, but that code goes straight on.
  const bool leaves =
      block.flow == Flow::ret || (block.flow == Flow::jump && raw(block.target) == 0);
  block.may_switch_stack = block.may_switch_stack || (copies_stack_pointer && leaves);
  block.is_eventful = block.may_switch_stack || block.flow == Flow::call ||
                      block.flow == Flow::ret || block.flow == Flow::syscall ||
                      channel_.settings().sampling.mode == LbrMode::branches;
  return *blocks_.insert(block).first;
}

void GuestProcess::announce_code(Address address, ThreadId thread) {
  const std::scoped_lock lock(lock_);
  const auto known = announced_.upper_bound(raw(address));
  if (known != announced_.end() && known->second <= raw(address)) return;
  perfdata::read_mappings("/proc/self/maps", [&](const perfdata::Mmap& mmap) {
    const std::uint64_t start = mmap.start - guest_base_;
    if (raw(address) - start >= mmap.length) return;
    announced_[start + mmap.length] = start;
    channel_.send(MessageKind::mapping, thread,
                  bytes_of_value(MappingMessage{start, mmap.length, mmap.file_offset}),
                  bytes_of(mmap.path));
  });
}

void GuestProcess::forget_mappings(std::uint64_t start, std::uint64_t length) {
  const std::scoped_lock lock(lock_);
  auto mapping = announced_.upper_bound(start);
  while (mapping != announced_.end() && mapping->second < start + length)
    mapping = announced_.erase(mapping);
}

void GuestProcess::set_signal_handler(std::uint64_t number, Address handler) {
  if (number < handlers_.size()) handlers_[number] = handler;
}

Words GuestProcess::guest_words(std::uint64_t list) const {
  Words words;
  for (; list != 0 && *host_pointer<std::uint64_t>(list) != 0; list += sizeof(list)) {
    words.emplace_back(host_pointer<char>(*host_pointer<std::uint64_t>(list)));
  }
  return words;
}

void GuestProcess::follow_exec(ThreadId thread, std::uint64_t path, std::uint64_t arguments,
                               std::uint64_t environment, const Lbr& ring) {
  // A search of PATH tries many files that are not there. This also refuses a bad pointer.
  if (::access(host_pointer<char>(path), X_OK) != 0 || !channel_.has_reader()) return;
  std::string program = host_pointer<char>(path);
  if (program == "/proc/self/exe") program = qemu::qemu_plugin_path_to_binary();
  Launch launch = prepare_launch(program, guest_words(arguments));
  if (launch.obstacle.empty() && ::access(channel_.path().c_str(), R_OK | W_OK) != 0) {
    launch.obstacle = "runs as another user, or under another root";
  }
  if (launch.obstacle.empty()) {
    std::error_code ignored;
    EmulatorCommand command =
        emulator_command(std::filesystem::read_symlink("/proc/self/exe", ignored), own_file(),
                         channel_.path(), launch, guest_words(environment), ring);
    ::execve(command.arguments[0].c_str(), pointers_to(command.arguments).data(),
             pointers_to(command.environment).data());
    launch.obstacle = "could not be given to QEMU";
  }
  channel_.send(MessageKind::unfollowed, thread,
                bytes_of(launch.executable + " " + launch.obstacle));
}

void GuestProcess::unlock_after_fork() {
  lock_.unlock();
  suspended_.lock.unlock();
}

}  // namespace lbrsim::sim
