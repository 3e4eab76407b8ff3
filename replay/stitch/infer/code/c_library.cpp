#include "replay/stitch/infer/code/c_library.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

namespace lbrsim::replay::infer {
namespace {

std::vector<ProcedureId> functions_listed_in(CodeFacts& code, CodeFacts::Binary& binary,
                                             std::uint32_t section_type) {
  const binary::ElfFile& elf = *binary.module->code();
  std::vector<ProcedureId> functions;
  for (const binary::Section& section : elf.sections()) {
    if (section.type != section_type) continue;
    for (const std::uint64_t word : words_in(elf, section, binary.graph)) {
      if (const auto node = binary.graph.find(LinkAddress{word}))
        functions.push_back(code.procedure_for(binary, *node));
    }
  }
  return functions;
}

/// As `lea` or `mov` of a constant to rdi, rsi or rdx.
bool loads_argument(std::span<const std::uint8_t> code) {
  constexpr std::array<std::uint8_t, 2> lea{0x48, 0x8d};
  constexpr std::array<std::uint8_t, 3> lea_operands{0x3d, 0x35, 0x15};
  constexpr std::array<std::uint8_t, 3> moves{0xbf, 0xbe, 0xba};
  return code.size() > lea.size() && (std::ranges::equal(code.first(lea.size()), lea)
                                          ? std::ranges::count(lea_operands, code[lea.size()])
                                          : std::ranges::count(moves, code[0])) != 0;
}

/// The function whose address is the last to become an argument before that call.
std::optional<ProcedureId> pointer_passed_at(CodeFacts& code, CodeFacts::Binary& binary,
                                             LinkAddress site) {
  constexpr std::uint64_t most_argument_bytes = 64;
  for (std::uint64_t back = 1; back <= most_argument_bytes; ++back) {
    const auto bytes = binary.module->code()->bytes_at(site - back);
    const auto load =
        loads_argument(bytes) ? binary::decode_instruction(bytes, raw(site - back)) : std::nullopt;
    if (!load || !load->constant) continue;
    if (const auto node = binary.graph.starting_at(*load->constant))
      return code.procedure_for(binary, *node);
  }
  return std::nullopt;
}

std::optional<ProcedureId> c_function(CodeFacts& code, CodeFacts::Binary& binary,
                                      const std::string& name) {
  const auto import = binary.graph.imported(name);
  return import ? code.procedure_for(binary, *import) : defined_in(code, binary, name);
}

void add_pointers_passed_to(CodeFacts& code, CodeFacts::Binary& binary, const std::string& name,
                            std::vector<ProcedureId>& found) {
  const auto callee = c_function(code, binary, name);
  if (!callee) return;
  const CodeFacts::Callers& callers = code.callers_of(*callee);
  for (const CodeFacts::Arrival& call : callers.direct) {
    if (code.binary_of(call.caller) != &binary) continue;
    if (const auto pointer = pointer_passed_at(code, binary, call.site)) found.push_back(*pointer);
  }
  for (const ProcedureId jumper : std::span(callers.entrances).subspan(1)) {
    if (code.binary_of(jumper) != &binary) continue;
    const std::vector<ProcedureId> pointers = code.pointers_in(jumper);
    if (!pointers.empty()) found.push_back(pointers.back());
  }
}

}  // namespace

bool is_static(const CodeFacts::Binary& binary) {
  return binary.graph.exported("__libc_start_main") == std::nullopt &&
         binary.module->code()->section(".interp") == nullptr &&
         binary.module->code()->section(".gnu.version_r") == nullptr;
}

std::optional<ProcedureId> defined_in(CodeFacts& code, CodeFacts::Binary& binary,
                                      const std::string& name) {
  std::optional<binary::CallGraph::Index> node = binary.graph.exported(name);
  if (!node && is_static(binary)) {
    const std::array aliases{name, "__" + name, "___" + name, "__" + name + "_2_1"};
    for (const binary::Symbol& symbol : binary.module->symbols().symbols()) {
      if (std::ranges::count(aliases, symbol.linker_name) != 0)
        node = binary.graph.find(symbol.range.start);
    }
  }
  return node ? std::optional(code.procedure_for(binary, *node)) : std::nullopt;
}

std::vector<ProcedureId> constructors_in(CodeFacts& code, CodeFacts::Binary& binary) {
  return functions_listed_in(code, binary, SHT_INIT_ARRAY);
}

std::vector<ProcedureId> exit_handlers_in(CodeFacts& code, CodeFacts::Binary& binary) {
  std::vector<ProcedureId> handlers = functions_listed_in(code, binary, SHT_FINI_ARRAY);
  for (const char* name : {"exit", "__call_tls_dtors"}) {
    if (const auto runner = defined_in(code, binary, name)) handlers.push_back(*runner);
  }
  for (const char* name : {"__cxa_atexit", "__cxa_thread_atexit", "pthread_key_create"})
    add_pointers_passed_to(code, binary, name, handlers);
  return handlers;
}

std::vector<ProcedureId> main_functions_in(CodeFacts& code, CodeFacts::Binary& binary) {
  std::vector<ProcedureId> functions;
  if (const auto entry = binary.graph.find(binary.module->code()->entry()))
    functions = code.pointers_in(code.procedure_for(binary, *entry));
  // A loop that starts threads mostly loads their function's address well before.
  if (const auto create = c_function(code, binary, "pthread_create")) {
    for (const CodeFacts::Arrival& call : code.callers_of(*create).direct)
      std::ranges::copy(code.pointers_in(call.caller), std::back_inserter(functions));
  }
  return functions;
}

}  // namespace lbrsim::replay::infer
