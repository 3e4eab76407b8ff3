#include "sim/emulator/tool/instrument.hpp"

#include <algorithm>
#include <ranges>

#include "sim/emulator/tool/block_ends.hpp"
#include "sim/emulator/tool/describe.hpp"
#include "sim/emulator/tool/memory.hpp"
#include "sim/emulator/tool/process.hpp"
#include "sim/emulator/tool/system_calls.hpp"

namespace lbrsim::sim::tool {
namespace {

void at_unknown_instruction(GuestState* /*state*/, Address address) {
  constexpr std::size_t longest_instruction_bytes = 15;
  process->sender.send(MessageKind::unknown_instruction, running_thread->id(),
                       readable_bytes(address, longest_instruction_bytes));
}

std::uint64_t at_system_call(GuestState* state) {
  return intercept_system_call(state->machine) ? 1 : 0;
}

constexpr const char* own_call_name = "lbrsim";

bool is_own_call(const IRStmt& statement) {
  return statement.tag == Ist_Dirty && statement.Ist.Dirty.details->cee->name == own_call_name;
}

/// Whether a write to a register may be put off until after `later`.
bool may_follow(const IRStmt& write, const IRStmt& later, const IRTypeEnv& types) {
  if (later.tag != Ist_WrTmp) return later.tag == Ist_Store || later.tag == Ist_NoOp;
  const IRExpr& value = *later.Ist.WrTmp.data;
  if (value.tag != Iex_Get) return value.tag != Iex_GetI;
  const int start = write.Ist.Put.offset;
  return value.Iex.Get.offset >= start + sizeofIRType(typeOfIRExpr(&types, write.Ist.Put.data)) ||
         value.Iex.Get.offset + sizeofIRType(value.Iex.Get.ty) <= start;
}

bool writes_stack_pointer(const IRStmt* statement) {
  return statement->tag == Ist_Put && statement->Ist.Put.offset == offset_of(Register::sp);
}

/// For `bt` and its kin, Valgrind lowers the stack pointer, stores there, and raises it again. The
/// stack grows only for a store that is near the pointer, so that write must stay before it.
bool borrows_stack(std::span<IRStmt* const> held, std::span<IRStmt* const> rest) {
  const auto end = std::ranges::find(rest, Ist_IMark, &IRStmt::tag);
  return rest.front()->tag == Ist_Store && std::ranges::any_of(held, writes_stack_pointer) &&
         std::any_of(rest.begin(), end, writes_stack_pointer);
}

/// Moves each instruction's writes of registers after its accesses to memory. Valgrind has `push`,
/// `pop` and the string instructions change a register first, and a handler that mends a fault
/// there and returns would change it twice.
void write_registers_last(IRSB& code) {
  const auto statements = statements_of(code);
  // From `first_write` up to the statement at hand, all are writes that are held back.
  auto first_write = statements.begin();
  for (auto next = statements.begin(); next != statements.end(); ++next) {
    const IRStmt& statement = **next;
    if (statement.tag == Ist_Put && statement.Ist.Put.offset != code.offsIP) continue;
    const bool may_pass = !borrows_stack({first_write, next}, {next, statements.end()}) &&
                          std::all_of(first_write, next, [&](const IRStmt* write) {
                            return may_follow(*write, statement, *code.tyenv);
                          });
    first_write = may_pass ? std::rotate(first_write, next, next + 1) : next + 1;
  }
}

/// Valgrind was told to keep each write of a register, so that the block could be described. Only
/// those are needed that a fault or an exit could show.
void drop_unseen_writes(IRSB& code) {
  constexpr int word_bytes = 8;
  constexpr int tracked_words = offsetof(VexGuestAMD64State, guest_RIP) / word_bytes + 1;
  const auto bit_of = [](int offset) {
    return offset < tracked_words * word_bytes ? 1U << static_cast<unsigned>(offset / word_bytes)
                                               : 0U;
  };
  unsigned overwritten = bit_of(code.offsIP);
  for (IRStmt*& statement : statements_of(code) | std::views::reverse) {
    if (statement->tag == Ist_Put) {
      const unsigned bit = bit_of(statement->Ist.Put.offset);
      const bool is_whole = typeOfIRExpr(code.tyenv, statement->Ist.Put.data) == Ity_I64;
      if ((overwritten & bit) != 0) statement = IRStmt_NoOp();
      if (is_whole) overwritten |= bit;
    } else if (statement->tag == Ist_WrTmp) {
      const IRExpr& value = *statement->Ist.WrTmp.data;
      const bool divides = value.tag == Iex_Binop && value.Iex.Binop.op >= Iop_DivModU64to32 &&
                           value.Iex.Binop.op <= Iop_DivModS128to64;
      if (value.tag == Iex_Load || divides) overwritten = 0;
      if (value.tag == Iex_Get) overwritten &= ~bit_of(value.Iex.Get.offset);
    } else if (statement->tag == Ist_Exit || is_own_call(*statement)) {
      // An exit sets the instruction pointer itself, and the tool knows where it is.
      overwritten &= bit_of(code.offsIP);
    } else if (statement->tag != Ist_IMark && statement->tag != Ist_NoOp &&
               statement->tag != Ist_AbiHint) {
      overwritten = 0;
    }
  }
}

/// The conditional exit with which the last instruction ends, if it does.
const IRStmt* closing_exit(const IRSB& code) {
  for (const IRStmt* statement : statements_of(code) | std::views::reverse) {
    if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring) return statement;
    if (statement->tag != Ist_NoOp &&
        (statement->tag != Ist_Put || statement->Ist.Put.offset != code.offsIP))
      break;
  }
  return nullptr;
}

IRExpr* constant(std::uint64_t value) { return IRExpr_Const(IRConst_U64(value)); }

class Instrumenter {
 public:
  Instrumenter(const IRSB& code, const Block& block)
      : output_(deepCopyIRSBExceptStmts(&code)), block_(&block) {}

  IRSB* output() const { return output_; }
  void add(IRStmt* statement) const { addStmtToIRSB(output_, statement); }

  void log(Register name, std::size_t position) const {
    add(IRStmt_Put(static_cast<int>(offsetof(GuestState, undo_log) + position * sizeof(Address)),
                   value_of(Ity_I64, IRExpr_Get(offset_of(name), Ity_I64))));
  }

  /// `exit` is the closing one, which is yet to be added.
  void report_end(const IRStmt* exit) const {
    if (process->handover.sampling.mode == LbrMode::call_stack) {
      report_end_at<LbrMode::call_stack>(output_->next);
    } else if (exit == nullptr) {
      report_end_at<LbrMode::branches>(output_->next);
    } else {
      report_end_at<LbrMode::branches>(value_of(
          Ity_I64,
          IRExpr_ITE(exit->Ist.Exit.guard, IRExpr_Const(exit->Ist.Exit.dst), output_->next)));
    }
  }

  void report_special_ending() const {
    if (output_->jumpkind == Ijk_NoDecode) call(at_unknown_instruction, output_->next);
    if (output_->jumpkind != Ijk_Sys_syscall) return;
    const IRTemp is_answered = newIRTemp(output_->tyenv, Ity_I64);
    call(at_system_call)->tmp = is_answered;
    add(IRStmt_Exit(
        value_of(Ity_I1, IRExpr_Binop(Iop_CmpNE64, IRExpr_RdTmp(is_answered), constant(0))),
        Ijk_Boring, output_->next->Iex.Const.con, output_->offsIP));
  }

 private:
  template <LbrMode Mode>
  void report_end_at(IRExpr* next) const {
    IRExpr* block = constant(raw(address_of(block_)));
    const auto ticket = BlockTicket::of(*block_);
    const bool lifts = block_->lifts_stack_pointer;
    const bool is_direct_call = block_->branch_type == BranchType::call;
    const bool is_recorded = Mode == LbrMode::branches || is_direct_call;
    if (block_->kind == BlockEnd::Kind::ret && ticket) {
      call(after_return<Mode>, constant(ticket->bits()), next);
    } else if (!ticket || (lifts && !block_->peak_bytes)) {
      call(after_unusual_block, block, next);
    } else if (block_->kind == BlockEnd::Kind::call) {
      is_direct_call ? report_call<Mode, BranchType::call>(*ticket, next)
                     : report_call<Mode, BranchType::indirect_call>(*ticket, next);
    } else if (lifts) {
      call(is_recorded ? after_lifting_branch<Mode> : after_lifting, constant(ticket->bits()), next,
           peak());
    } else if (is_recorded) {
      call(after_branch<Mode>, block, next);
    } else {
      take_fuel(block, next);
    }
  }

  template <LbrMode Mode, BranchType Type>
  void report_call(BlockTicket ticket, IRExpr* next) const {
    if (block_->lifts_stack_pointer) {
      call(after_lifting_call<Mode, Type>, constant(ticket.bits()), next,
           constant(SiteTicket(block_->last, 0).bits()), peak());
      return;
    }
    const SiteTicket site(block_->last,
                          thread_in(VG_(get_running_tid)()).foresee_distance(*block_));
    call(after_call<Mode, Type>, constant(ticket.bits()), next, constant(site.bits()));
  }

  IRExpr* peak() const {
    return constant(static_cast<std::uint64_t>(block_->peak_bytes.value_or(0)));
  }

  void take_fuel(IRExpr* block, IRExpr* next) const {
    constexpr int offset = offsetof(GuestState, fuel);
    IRExpr* before = value_of(Ity_I64, IRExpr_Get(offset, Ity_I64));
    IRExpr* fuel =
        value_of(Ity_I64, IRExpr_Binop(Iop_Sub64, before, constant(block_->instructions)));
    add(IRStmt_Put(offset, fuel));
    IRExpr* is_out = value_of(Ity_I1, IRExpr_Binop(Iop_CmpLT64S, fuel, constant(0)));
    IRDirty* look = block_->kind == BlockEnd::Kind::plain
                        ? call_without_state(out_of_fuel_in_passing, block)
                        : call(out_of_fuel, block, next);
    look->guard = is_out;
  }

  IRExpr* value_of(IRType type, IRExpr* expression) const {
    const IRTemp temporary = newIRTemp(output_->tyenv, type);
    add(IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
  }

  /// The function gets the guest state, and then `arguments`.
  template <typename Function, typename... Expression>
  IRDirty* call(Function* function, Expression*... arguments) const {
    return call_without_state(function, IRExpr_GSPTR(), arguments...);
  }

  template <typename Function, typename... Expression>
  IRDirty* call_without_state(Function* function, Expression*... arguments) const {
    const std::array<IRExpr*, sizeof...(arguments) + 1> list{arguments...};
    auto* kept = static_cast<IRExpr**>(LibVEX_Alloc(sizeof(list)));
    std::ranges::copy(list, kept);
    IRDirty* dirty = unsafeIRDirty_0_N(0, own_call_name, reinterpret_cast<void*>(function), kept);
    dirty->nFxState = 1;
    dirty->fxState[0] = {Ifx_Modify, 0, sizeof(GuestState), 0, 0};
    add(IRStmt_Dirty(dirty));
    return dirty;
  }

  IRSB* output_;
  const Block* block_;
};

}  // namespace

IRSB* instrument_block(Address address, IRSB& code) {
  write_registers_last(code);
  std::vector<LoggedWrite> logged;
  Block& block = process->blocks[address];
  block = describe_block(code, process->kept_registers(), process->evidence.sites, logged);
  const Instrumenter instrumenter(code, block);
  const IRStmt* exit = closing_exit(code);
  std::size_t position = 0;
  for (IRStmt* statement : statements_of(code)) {
    if (position < logged.size() && logged[position].statement == statement) {
      instrumenter.log(logged[position].name, position);
      ++position;
    }
    if (statement == exit) instrumenter.report_end(exit);
    instrumenter.add(statement);
  }
  if (exit == nullptr && block.instructions > 0) instrumenter.report_end(nullptr);
  instrumenter.report_special_ending();
  drop_unseen_writes(*instrumenter.output());
  return instrumenter.output();
}

}  // namespace lbrsim::sim::tool
