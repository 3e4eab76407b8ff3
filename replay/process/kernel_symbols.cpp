#include "replay/process/kernel_symbols.hpp"

namespace lbrsim::replay {

void KernelSymbols::add(const binary::Mapping& code, MemoryMap& kernel) {
  remove(code.start, kernel);
  Entry entry{code.end, kernel.space().within(code.start, code.end)};
  // The record of their end was lost.
  std::erase_if(entry.covered, [](const binary::Mapping& mapping) {
    return mapping.module->identity().kind == binary::ModuleIdentity::Kind::kernel_symbol;
  });
  by_start_[code.start] = std::move(entry);
  kernel.map(code);
}

void KernelSymbols::remove(Address start, MemoryMap& kernel) {
  const auto removed = by_start_.extract(start);
  const binary::Mapping* current = kernel.space().find(start);
  if (!removed || current == nullptr || current->start != start ||
      current->module->identity().kind != binary::ModuleIdentity::Kind::kernel_symbol)
    return;
  kernel.unmap(start, removed.mapped().end);
  for (const binary::Mapping& mapping : removed.mapped().covered) kernel.map(mapping);
}

}  // namespace lbrsim::replay
