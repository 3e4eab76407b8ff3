#include "sim/emulator/tool/backend/gates.hpp"

#include <libvex_trc_values.h>

#include <array>

namespace lbrsim::sim::tool::backend {
namespace {

constexpr Operand events_left = in_state(offsetof(VexGuestAMD64State, host_EvC_COUNTER));

/// By the lowest 16 bits of the address. Entering fills it in.
struct KnownTarget {
  Address address;
  Code code;
};
std::array<KnownTarget, 1U << 16U> known_targets;

/// Each call counts as an event, and takes one frame. Valgrind's turns have 100,000 events.
constexpr std::size_t most_events = 250'000;
constexpr std::size_t frame_bytes = 16;
/// For frames from before entering, the tool's functions, and Valgrind's handler of faults.
constexpr std::size_t spare_stack_bytes = 1U << 20U;
constexpr std::size_t most_kept_bytes = 1U << 16U;
/// Only one thread runs at a time.
alignas(frame_bytes) std::array<std::byte, most_events * frame_bytes + spare_stack_bytes> own_stack;
void* valgrinds_stack_pointer;
/// While our code is not running.
void* own_stack_pointer;

void select_target(Assembler& code) {
  code.zero_extend(2, Host::cx, Host::ax);
  code.compute(Arithmetic::add, 4, Host::cx, Host::cx);
}

template <typename Field>
Operand of_selected_target(const Field* first_field) {
  return Operand::at(first_field).indexed(Host::cx, 3);
}

Code start_leaving(Assembler& code) {
  Code start = code.here();
  code.move(8, guest_ip, Host::ax);
  code.move(8, Operand::at(&own_stack_pointer), Host::sp);
  code.move(8, Host::sp, Operand::at(&valgrinds_stack_pointer));
  code.load_address(8, Host::bp, in_state(0));
  return start;
}

}  // namespace

Gates::Gates(Assembler& code, const VexTranslateArgs& valgrind) {
  forget(Address{});

  leave = start_leaving(code);
  code.jump(valgrind.disp_cp_xindir);

  end_turn = start_leaving(code);
  code.jump_through(Operand::at(Host::bp, offsetof(VexGuestAMD64State, host_EvC_FAILADDR)));

  raise_segmentation_fault = start_leaving(code);
  code.move(4, Host::bp, Operand::constant(VEX_TRC_JMP_SIGSEGV));
  code.jump(valgrind.disp_cp_xassisted);

  stray_return = code.here();
  code.ret();

  Code unforeseen_return = code.here();
  count_event(code, end_turn);
  code.jump_through(look_up(code));

  Code turn_is_too_long = code.here();
  code.trap();

  Code go_on = code.here();
  code.jump_through(Host::dx);

  enter = code.here();
  code.load_address(8, Host::bp, Operand::at(Host::bp, state_bias));
  code.compute(Arithmetic::compare, 4, events_left, Operand::constant(most_events));
  code.jump_if(Condition::greater, turn_is_too_long);
  code.move(4, always_zero, Operand::constant(0));
  select_target(code);
  code.move(8, of_selected_target(&known_targets[0].address), Host::ax);
  code.move(8, of_selected_target(&known_targets[0].code), Host::dx);
  code.move(8, Operand::at(&valgrinds_stack_pointer), Host::sp);
  const Operand kept = Operand::at(&own_stack_pointer);
  const std::byte* const stack_end = own_stack.data() + own_stack.size();
  code.move(8, Host::sp, kept);
  // A fault leaves by no gate, and nothing can be kept then.
  code.move(8, kept, always_zero);
  code.compute(Arithmetic::compare, 8, Host::sp, Operand::address(stack_end - most_kept_bytes));
  code.jump_if(Condition::above, go_on);
  code.move(8, Host::sp, Operand::address(stack_end - frame_bytes / 2));
  code.call(go_on);
  // The outermost frame takes any return.
  Code outermost = code.here();
  code.call(unforeseen_return);
  code.jump(outermost);
}

void Gates::count_event(Assembler& code, Code at_end) {
  code.compute(Arithmetic::subtract, 4, events_left, Operand::constant(1));
  code.jump_if(Condition::negative, at_end);
}

Operand Gates::look_up(Assembler& code) const {
  select_target(code);
  code.compute(Arithmetic::compare, 8, Host::ax, of_selected_target(&known_targets[0].address));
  code.jump_if(Condition::not_equal, leave);
  return of_selected_target(&known_targets[0].code);
}

// No address that selects this entry equals the one that it gets.
void Gates::forget(Address address) {
  known_targets[raw(address) % known_targets.size()].address = address + 1;
}

}  // namespace lbrsim::sim::tool::backend
