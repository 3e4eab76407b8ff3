#pragma once

#include "sim/emulator/tool/process.hpp"

// The functions that generated code calls at the end of a block.

namespace lbrsim::sim::tool {

template <LbrMode Mode, BranchType Type>
[[gnu::flatten]] void after_call(GuestState* state, BlockTicket ticket, Address next,
                                 SiteTicket site) {
  running_thread->finish_call<Mode, Type>(*state, ticket, next, site);
}

template <LbrMode Mode>
[[gnu::flatten]] void after_return(GuestState* state, BlockTicket ticket, Address next) {
  running_thread->finish_return<Mode>(*state, ticket, next);
}

template <LbrMode Mode>
void after_branch(GuestState* state, const Block* block, Address next) {
  running_thread->finish_branch<Mode>(*state, *block, next);
}

inline void after_unusual_block(GuestState* state, const Block* block, Address next) {
  state->fuel -= block->instructions;
  running_thread->look_at(*state, *block, next);
}

// A block that lifts the stack pointer mostly stays within its function's frame.

template <LbrMode Mode, BranchType Type>
void after_lifting_call(GuestState* state, BlockTicket ticket, Address next, SiteTicket site,
                        std::int64_t peak_bytes) {
  running_thread->has_stayed_in_frame(*state, peak_bytes)
      ? after_call<Mode, Type>(state, ticket, next, site)
      : after_unusual_block(state, &ticket.block(), next);
}

template <LbrMode Mode>
void after_lifting_branch(GuestState* state, BlockTicket ticket, Address next,
                          std::int64_t peak_bytes) {
  running_thread->has_stayed_in_frame(*state, peak_bytes)
      ? after_branch<Mode>(state, &ticket.block(), next)
      : after_unusual_block(state, &ticket.block(), next);
}

/// For a block whose branch, if it has one, the ring ignores.
inline void after_lifting(GuestState* state, BlockTicket ticket, Address next,
                          std::int64_t peak_bytes) {
  state->fuel -= ticket.instructions();
  if (state->fuel < 0 || !running_thread->has_stayed_in_frame(*state, peak_bytes))
    running_thread->look_at(*state, ticket.block(), next);
}

inline void out_of_fuel(GuestState* state, const Block* block, Address next) {
  running_thread->look_at(*state, *block, next);
}

/// Most blocks have this call, and each further argument would make their code larger.
inline void out_of_fuel_in_passing(const Block* block) { running_thread->look_in_passing(*block); }

}  // namespace lbrsim::sim::tool
