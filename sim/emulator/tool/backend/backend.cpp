#include "sim/emulator/tool/backend/backend.hpp"

#include "sim/emulator/tool/backend/compiler.hpp"

namespace lbrsim::sim::tool::backend {
namespace {

CodeCache* code_cache = nullptr;

/// The block that is being translated, if it was taken over.
struct TakenOver {
  Address address{};
  Code code = nullptr;
} taken_over;

/// Valgrind's translation keeps its opening check for the end of the turn, and then only leads to
/// our code. Valgrind will move it, so it holds no distances.
void replace_translation(const VexTranslateArgs& translation) {
  Assembler code(translation.host_bytes + LibVEX_evCheckSzB(translation.arch_host));
  code.move(8, Host::ax, Operand::address(taken_over.address));
  code.move(8, Host::dx, Operand::address(taken_over.code));
  code.move(8, Host::cx, Operand::address(code_cache->gates.enter));
  code.jump_through(Host::cx);
  *translation.host_bytes_used = static_cast<Int>(code.here() - translation.host_bytes);
}

}  // namespace

IRSB* take_over(Address address, IRSB* block) {
  taken_over = {address, compile(address, *block, *code_cache)};
  if (taken_over.code == nullptr) return block;
  IRSB* empty = emptyIRSB();
  empty->next = IRExpr_Const(IRConst_U64(raw(address)));
  empty->offsIP = block->offsIP;
  return empty;
}

void discard(Address address) { code_cache->discard(address); }

// The linker puts this between Valgrind's core and its translator.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)
extern "C" VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs* translation);
extern "C" VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs* translation) {
  if (code_cache == nullptr) code_cache = new CodeCache(*translation);
  taken_over = {};
  const VexTranslateResult result = __real_LibVEX_Translate(translation);
  if (taken_over.code != nullptr) replace_translation(*translation);
  return result;
}
// NOLINTEND(bugprone-reserved-identifier, readability-*, misc-use-internal-linkage)

}  // namespace lbrsim::sim::tool::backend
