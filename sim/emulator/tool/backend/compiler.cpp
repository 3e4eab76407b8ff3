#include "sim/emulator/tool/backend/compiler.hpp"

#include <algorithm>

#include "sim/emulator/tool/backend/evaluator.hpp"
#include "sim/emulator/tool/block.hpp"
#include "sim/emulator/tool/describe.hpp"

namespace lbrsim::sim::tool::backend {
namespace {

Address address_in(const IRConst& constant) { return Address{constant.Ico.U64}; }

bool is_known(const IRExpr& definition, const IRTypeEnv& types) {
  if (bits_of(typeOfIRExpr(&types, &definition)) == 0) return false;
  switch (definition.tag) {
    case Iex_Unop:
    case Iex_Binop: return operation_of(definition).kind != Operation::Kind::unknown;
    case Iex_Const: return definition.Iex.Const.con->tag != Ico_V128;
    case Iex_RdTmp:
    case Iex_Get:
    case Iex_Load:
    case Iex_ITE:
    case Iex_CCall: return true;
    default: return false;
  }
}

class Compiler {
 public:
  Compiler(Address address, const IRSB& block, CodeCache& cache)
      : address_(address),
        block_(&block),
        cache_(&cache),
        code_(&cache.hot),
        evaluator_(block, *code_) {}

  bool compile() {
    if (can_close_loop())
      Gates::count_event(*code_, cache_->path_to(cache_->gates.end_turn, address_));
    for (const IRStmt* statement : statements_of(*block_)) {
      add(*statement);
      if (evaluator_.has_failed()) return false;
    }
    add_ending();
    return !evaluator_.has_failed();
  }

 private:
  /// A return goes on from a call, which has counted, or else counts as a stray one.
  bool can_close_loop() const {
    if (block_->jumpkind != Ijk_Boring) return block_->jumpkind == Ijk_Call;
    const IRExpr& next = *block_->next;
    return next.tag != Iex_Const || address_in(*next.Iex.Const.con) <= address_ ||
           std::ranges::any_of(statements_of(*block_), [&](const IRStmt* statement) {
             return statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring &&
                    address_in(*statement->Ist.Exit.dst) <= address_;
           });
  }

  void add(const IRStmt& statement) {
    switch (statement.tag) {
      case Ist_NoOp:
      case Ist_AbiHint: break;
      case Ist_IMark:
        instruction_ = Address{statement.Ist.IMark.addr};
        instruction_end_ = instruction_ + statement.Ist.IMark.len;
        break;
      case Ist_WrTmp: define(statement.Ist.WrTmp.tmp, *statement.Ist.WrTmp.data); break;
      case Ist_Put: put(statement.Ist.Put.offset, *statement.Ist.Put.data); break;
      case Ist_Store: store(*statement.Ist.Store.addr, *statement.Ist.Store.data); break;
      case Ist_Dirty: call(*statement.Ist.Dirty.details); break;
      case Ist_Exit: add_exit(statement); break;
      default: evaluator_.fail();
    }
  }

  /// Only what depends on its place among the statements is done here.
  void define(IRTemp temporary, const IRExpr& definition) {
    Value& value = evaluator_.values().of(temporary);
    if (!is_known(definition, *block_->tyenv)) {
      evaluator_.fail();
    } else if (definition.tag == Iex_Get) {
      if (definition.Iex.Get.offset == block_->offsIP) evaluator_.fail();
      evaluator_.find_in_state(value, definition.Iex.Get.offset);
    } else if (definition.tag == Iex_Load) {
      show_instruction();
      evaluator_.load(value, *definition.Iex.Load.addr);
    }
  }

  /// Only a fault can show the instruction pointer, so it is written before each access to memory.
  /// Mostly its lowest byte is all that has changed.
  void show_instruction() {
    if (shown_ == instruction_) return;
    const bool is_near = shown_ && raw(*shown_) >> 8U == raw(instruction_) >> 8U;
    code_->move(is_near ? 1 : 8, guest_ip, Operand::address(instruction_));
    shown_ = instruction_;
  }

  void write(const Operand& place, int bytes, const Operand& data) {
    if (bytes == 0) {
      evaluator_.fail();
    } else if (bytes > 8) {
      code_->store_vector(place, data.base);
    } else {
      code_->move(bytes, place, data.is_constant() && data.value == 0 ? always_zero : data);
    }
  }

  Operand data_in(const IRExpr& atom) {
    const bool is_immediate = atom.tag == Iex_Const && evaluator_.bytes_of(atom) <= 8;
    return is_immediate ? evaluator_.operand(atom) : evaluator_.in_register(atom);
  }

  void put(int offset, const IRExpr& atom) {
    if (offset == block_->offsIP) {
      if (atom.tag != Iex_Const) evaluator_.fail();
      return;
    }
    if (update_in_place(offset, atom)) return;
    int bytes = evaluator_.bytes_of(atom);
    const Operand data = data_in(atom);
    evaluator_.save_from_state(offset, bytes);
    // The kinds of operation that set the flags are numbered below 256.
    if (offset == offsetof(VexGuestAMD64State, guest_CC_OP) && data.is_constant()) bytes = 1;
    write(in_state(offset), bytes, data);
    evaluator_.release(atom);
  }

  /// Adds a constant to a word of the guest state, as for the fuel, with one instruction.
  bool update_in_place(int offset, const IRExpr& atom) {
    Value* value = evaluator_.values().of(atom);
    if (value == nullptr || value->host != Host::none || value->state_offset != Value::nowhere)
      return false;
    const Operation operation = operation_of(*value->definition);
    if (operation.kind != Operation::Kind::arithmetic || operation.bits != 64 ||
        evaluator_.bytes_of(atom) != 8)
      return false;
    const auto& sum = value->definition->Iex.Binop;
    const Value* before = evaluator_.values().of(*sum.arg1);
    if (before == nullptr || before->state_offset != offset || before->uses != 1 ||
        before->bits != 64 || sum.arg2->tag != Iex_Const)
      return false;
    evaluator_.release(*sum.arg1);
    evaluator_.save_from_state(offset, 8);
    code_->compute(static_cast<Arithmetic>(operation.detail), 8, in_state(offset),
                   evaluator_.operand(*sum.arg2));
    evaluator_.find_in_state(*value, offset);
    evaluator_.note_flags(*value);
    evaluator_.release(atom);
    return true;
  }

  void store(const IRExpr& address, const IRExpr& atom) {
    show_instruction();
    // A constant of either may need the scratch register, so the computing comes first.
    if (atom.tag == Iex_RdTmp) evaluator_.in_register(atom);
    const Evaluator::Place place = evaluator_.place_at(address);
    write(place.operand, evaluator_.bytes_of(atom), data_in(atom));
    evaluator_.release(place);
    evaluator_.release(atom);
  }

  void call(const IRDirty& details) {
    if (details.tmp != IRTemp_INVALID || details.mFx != Ifx_None) {
      evaluator_.fail();
      return;
    }
    const auto arguments = list_of(details.args);
    evaluator_.prepare(arguments);
    const IRExpr& guard = *details.guard;
    if (guard.tag == Iex_Const && guard.Iex.Const.con->Ico.U1 != False) {
      evaluator_.save_from_state(0, sizeof(GuestState));
      evaluator_.call(*code_, *details.cee, arguments);
      return;
    }
    const Condition condition = evaluator_.test(guard);
    evaluator_.save_from_state(0, sizeof(GuestState));
    code_->jump_if(condition, cache_->cold.here());
    evaluator_.call(cache_->cold, *details.cee, arguments);
    cache_->cold.jump(code_->here());
  }

  void add_exit(const IRStmt& statement) {
    const auto& exit = statement.Ist.Exit;
    const Condition condition = evaluator_.test(*exit.guard);
    const Address target = address_in(*exit.dst);
    if (exit.jk == Ijk_Boring) {
      cache_->jump_if(condition, target);
    } else if (exit.jk == Ijk_SigSEGV) {
      code_->jump_if(condition, cache_->path_to(cache_->gates.raise_segmentation_fault, target));
    } else {
      evaluator_.fail();
    }
  }

  void add_ending() {
    const IRExpr& next = *block_->next;
    const IRJumpKind kind = block_->jumpkind;
    const bool is_direct = next.tag == Iex_Const && kind != Ijk_Ret;
    if (!is_direct) code_->move(8, Host::ax, evaluator_.operand(next));
    if (kind == Ijk_Ret) {
      code_->ret();
    } else if (kind == Ijk_Boring) {
      is_direct ? cache_->jump(address_in(*next.Iex.Const.con))
                : code_->jump_through(cache_->gates.look_up(*code_));
    } else if (kind == Ijk_Call) {
      const Operand callee = is_direct ? Host::none : cache_->gates.look_up(*code_);
      // The stack stays aligned to 16 bytes.
      code_->push(Host::cx);
      is_direct ? cache_->call(address_in(*next.Iex.Const.con)) : code_->call_through(callee);
      code_->pop(Host::cx);
      code_->compute(Arithmetic::compare, 8, Host::ax, Operand::address(instruction_end_));
      code_->jump_if(Condition::not_equal, cache_->gates.stray_return);
      cache_->jump(instruction_end_);
    } else {
      evaluator_.fail();
    }
  }

  Address address_;
  const IRSB* block_;
  CodeCache* cache_;
  Assembler* code_;
  Evaluator evaluator_;
  Address instruction_{};
  Address instruction_end_{};
  /// What this block has made the guest's instruction pointer.
  std::optional<Address> shown_;
};

}  // namespace

Code compile(Address address, const IRSB& block, CodeCache& cache) {
  if (!cache.has_room()) return nullptr;
  cache.open(address);
  if (Compiler(address, block, cache).compile()) return cache.close();
  cache.abandon();
  return nullptr;
}

}  // namespace lbrsim::sim::tool::backend
