#include "replay/process/moved_code.hpp"

#include "binary/module.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20U;

/// Fresh anonymous memory has its address for its offset, and keeps that when mremap moves it.
bool was_remapped(const perfdata::Mmap& mmap) {
  return mmap.path == "//anon" && mmap.file_offset != 0 && mmap.file_offset != mmap.start;
}

}  // namespace

std::vector<binary::Mapping> code_moved_by(const perfdata::Mmap& mmap,
                                           const binary::Mapping& mapping,
                                           const binary::AddressSpace& before,
                                           const binary::Module* program) {
  using Kind = binary::ModuleIdentity::Kind;
  const bool is_anonymous = mapping.module->identity().kind == Kind::jit;
  if (!mmap.executable || !(is_anonymous || mmap.path.ends_with(" (deleted)"))) return {};
  std::vector<binary::Mapping> covered = before.within(mapping.start, mapping.end);
  // No record tells that a library was unloaded, after which a JIT compiler may get its place. So
  // there the copy must look like one. The program itself never goes.
  const bool lies_in_one_file =
      covered.size() == 1 && covered[0].start == mapping.start && covered[0].end == mapping.end;
  const bool is_huge = mmap.start % huge_page_bytes == 0 && mmap.length % huge_page_bytes == 0;
  const bool looks_like_copy = lies_in_one_file && (is_huge || was_remapped(mmap));
  std::erase_if(covered, [&](const binary::Mapping& part) {
    return part.module == mapping.module || part.module->identity().kind != Kind::file ||
           (part.module != program && !looks_like_copy);
  });
  return covered;
}

}  // namespace lbrsim::replay
