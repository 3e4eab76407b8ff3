#include "sim/machine/stack_memory.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

namespace lbrsim::sim {
namespace {

/// The saved frame pointer and the return address.
constexpr std::uint64_t frame_record_bytes = 2 * sizeof(Address);
/// Stands for a process's arguments, or a thread's own variables.
constexpr std::uint64_t bytes_above_stack = 256;

/// No stream is drawn from, so that reading a stack leaves the program's path alone.
Random noise_for(std::uint64_t value) { return {value, ""}; }

/// A pointer to a local variable, or a number.
Address data_in_register(const Registers& state, const Op& op) {
  Random noise = noise_for(raw(state.frame) ^ raw(op.address));
  if (noise.below(2) == 0) return Address{noise.below(1000)};
  return state.frame - op.frame_bytes +
         sizeof(Address) * noise.below(op.frame_bytes / sizeof(Address));
}

}  // namespace

bool change_frame(const Op& op, Task& task, Random& random, const Scenario& scenario) {
  Registers& state = task.running.registers;
  std::vector<SavedFramePointer>& saved = task.running.frame_pointers;
  switch (op.code) {
    case OpCode::save_frame_pointer:
      saved.push_back({state.frame - frame_record_bytes, state.frame_pointer});
      return true;
    case OpCode::set_frame_pointer: state.frame_pointer = saved.back().slot; return true;
    case OpCode::reuse_frame_pointer:
      state.frame_pointer = data_in_register(state, op);
      return true;
    case OpCode::leave: state.frame = state.frame_pointer + frame_record_bytes; [[fallthrough]];
    case OpCode::restore_frame_pointer:
      state.frame_pointer = saved.back().value;
      saved.pop_back();
      return true;
    case OpCode::allocate:
      state.frame = state.frame - round_up(random.draw(op.amount), 16);
      if (state.frame_pointer + frame_record_bytes - state.frame <= limits::alloca_bytes)
        return true;
      scenario.fail(op.place, fmt::format("this function has taken more than {} MiB by 'alloca', "
                                          "which only its return gives back",
                                          limits::alloca_bytes >> 20U));
    default: return false;
  }
}

Address StackMemory::end() const { return context_->top + bytes_above_stack; }

std::vector<Address> StackMemory::frame_chain() const {
  constexpr std::uint64_t red_zone_bytes = 128;
  const Address lowest = stack_pointer_of(*program_, context_->registers) - red_zone_bytes;
  std::vector<Address> chain;
  for (Address frame = context_->registers.frame_pointer;
       chain.size() < PERF_MAX_STACK_DEPTH && frame >= lowest &&
       frame <= end() - frame_record_bytes;
       frame = Address{word_at(frame)})
    chain.push_back(Address{word_at(frame + sizeof(Address))});
  return chain;
}

std::vector<std::byte> StackMemory::copy(std::size_t most_bytes) const {
  const Address start = stack_pointer_of(*program_, context_->registers);
  std::vector<std::uint64_t> words(std::min(most_bytes, end() - start) / sizeof(Address));
  for (std::size_t number = 0; number < words.size(); ++number)
    words[number] = word_at(start + number * sizeof(Address));
  const Bytes bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t StackMemory::word_at(Address address) const {
  if (const auto value = return_address_at(address)) return raw(*value);
  if (const auto value = interrupted_register_at(address)) return raw(*value);
  const std::vector<SavedFramePointer>& saved = context_->frame_pointers;
  const auto found =
      std::ranges::lower_bound(saved, address, std::greater(), &SavedFramePointer::slot);
  return found != saved.end() && found->slot == address ? raw(found->value) : data_at(address);
}

Address StackMemory::return_slot_of(const StackFrame& frame) const {
  // A frame that no call made returns to the start of a routine, whose own frame is one word.
  const std::uint64_t callers_bytes =
      raw(frame.site) == 0 ? return_address_bytes : program_->ops[frame.return_op - 1].frame_bytes;
  return frame.caller_frame - callers_bytes - return_address_bytes;
}

std::optional<Address> StackMemory::return_address_at(Address address) const {
  const std::vector<StackFrame>& frames = context_->frames;
  const auto found =
      std::ranges::lower_bound(frames, address, std::greater(),
                               [&](const StackFrame& frame) { return return_slot_of(frame); });
  if (found == frames.end() || return_slot_of(*found) != address) return std::nullopt;
  const Registers& state = context_->registers;
  const bool is_overwritten =
      found + 1 == frames.end() && program_->ops[state.pc].code == OpCode::ret_to_pending;
  return program_->ops[is_overwritten ? state.pending : found->return_op].address;
}

std::optional<Address> StackMemory::interrupted_register_at(Address address) const {
  const auto start_of = [&](const Registers& state) {
    return stack_pointer_of(*program_, state) - signal_frame_bytes;
  };
  const auto found =
      std::ranges::lower_bound(context_->interrupted, address, std::greater(), start_of);
  if (found == context_->interrupted.end()) return std::nullopt;
  switch (address - start_of(*found)) {
    case Image::signal_rbp_offset: return found->frame_pointer;
    case Image::signal_rsp_offset: return stack_pointer_of(*program_, *found);
    case Image::signal_rip_offset: return ip_of(*program_, *found);
    default: return std::nullopt;
  }
}

std::uint64_t StackMemory::data_at(Address address) const {
  Random noise = noise_for(raw(address));
  switch (noise.below(8)) {
    case 0:
    case 1: return raw(address + sizeof(Address) * noise.below(32));
    case 2:
    case 3: {
      const Op& op = program_->ops[noise.below(program_->ops.size())];
      return raw(op.address + op.length);
    }
    case 4: return noise.below(1000);
    default: return 0;
  }
}

}  // namespace lbrsim::sim
