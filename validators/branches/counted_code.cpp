#include "validators/branches/counted_code.hpp"

namespace lbrsim::validators {

CountedCode::CountedCode(const sim::TrueCounts& counts, replay::Replay& replay)
    : counts_(&counts), replay_(&replay) {
  replay.on_other_record = [this](const perfdata::Record& record) {
    if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
      modules_[sim::TrueCounts::File::of_mapping(mmap->path, mmap->pid)] =
          replay_->resolver().modules().mapping_for(*mmap).module;
    }
  };
}

binary::Module* CountedCode::module_of(std::uint32_t file) const {
  const auto found = modules_.find(counts_->files[file]);
  return found == modules_.end() ? nullptr : found->second;
}

}  // namespace lbrsim::validators
