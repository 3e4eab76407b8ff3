#include "cli/common/case_folder.hpp"

#include "cli/common/console.hpp"

namespace lbrsim::cli {

CaseFolder::CaseFolder(const std::string& kept)
    : path_(kept.empty() ? scratch_.emplace() / "case" : kept) {
  if (kept.empty()) return;
  bool has_told = false;
  lock_.emplace(kept, [&] {
    throw_if_interrupted();
    if (!std::exchange(has_told, true))
      tell(kept + ": waiting for another lbrsim that writes here");
  });
}

}  // namespace lbrsim::cli
