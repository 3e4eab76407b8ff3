#include "validators/branches/counted_code.hpp"

namespace lbrsim::validators {

CountedCode::CountedCode(const sim::TrueCounts& counts, replay::Replay& replay)
    : counts_(&counts), replay_(&replay), threads_(replay.locations(), [](auto /*thread*/) {}) {
  replay.on_other_record = [this](const perfdata::Record& record) { follow(record); };
}

void CountedCode::follow(const perfdata::Record& record) {
  replay::ModuleSet& modules = replay_->resolver().modules();
  threads_.follow(record, modules);
  const auto* mmap = std::get_if<perfdata::Mmap>(&record);
  if (mmap == nullptr) return;
  const auto file = sim::TrueCounts::File::of_mapping(mmap->path, mmap->pid);
  const binary::Mapping whole = modules.mapping_for(*mmap);
  modules_[file] = whole.module;
  if (mmap->in_kernel) return;
  const binary::AddressSpace& space = threads_.find(mmap->pid, mmap->tid).memory().space();
  for (const binary::Mapping& part : space.within(whole.start, whole.end)) {
    if (part.module == whole.module) continue;
    const Address start{raw(whole.offset_of(part.start))};
    copies_[file].map({start, start + (part.end - part.start), part.offset, part.module});
  }
}

replay::LocationId CountedCode::locate(const sim::TrueCounts::Place& place) const {
  const sim::TrueCounts::File& file = counts_->files[place.file];
  const auto copies = copies_.find(file);
  const Address offset{place.offset};
  if (const auto* copy = copies == copies_.end() ? nullptr : copies->second.find(offset))
    return locations().intern({copy->module, copy->offset_of(offset)});
  const auto found = modules_.find(file);
  return locations().intern(
      {found == modules_.end() ? nullptr : found->second, FileOffset{place.offset}});
}

}  // namespace lbrsim::validators
