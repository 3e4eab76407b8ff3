#include "replay/process/module_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lbrsim::replay {
namespace {

using ModuleKind = binary::ModuleIdentity::Kind;

constexpr std::string_view kernel_name = "[kernel.kallsyms]";

bool has_no_file(std::string_view path) {
  static constexpr std::array<std::string_view, 6> prefixes{"//anon", "/dev/zero", "/anon_hugepage",
                                                            "[heap]", "[stack",    "/SYSV"};
  return std::ranges::any_of(prefixes, [&](std::string_view one) { return path.starts_with(one); });
}

/// "/lib/modules/.../snd-pcm.ko.xz" is "[snd_pcm]" in kallsyms.
std::string kernel_module_name(std::string_view path) {
  if (path.starts_with('[')) return std::string(path);
  std::string name(path.substr(path.rfind('/') + 1));
  std::ranges::replace(name, '-', '_');
  return "[" + name.substr(0, name.find(".ko")) + "]";
}

}  // namespace

std::string ModuleSet::recorded_build_id(std::string_view path) {
  // In a pipe, the list grows as the capture is read.
  for (; indexed_build_ids_ < metadata_->build_ids.size(); ++indexed_build_ids_) {
    const perfdata::BuildIdEntry& entry = metadata_->build_ids[indexed_build_ids_];
    build_ids_[entry.path] = entry.build_id;
    const bool is_kernel =
        entry.path == kernel_name || entry.path.find("vmlinux") != std::string::npos;
    if (entry.in_kernel && is_kernel) kernel_build_id_ = entry.build_id;
  }
  const auto found = build_ids_.find(path);
  return found == build_ids_.end() ? "" : found->second;
}

binary::ModuleIdentity ModuleSet::identify(const perfdata::Mmap& mmap) {
  const std::string build_id = mmap.build_id.empty() ? recorded_build_id(mmap.path) : mmap.build_id;
  if (mmap.in_kernel && mmap.path.starts_with(kernel_name)) {
    if (!build_id.empty()) kernel_build_id_ = build_id;
    return {ModuleKind::kernel, std::string(kernel_name), kernel_build_id_,
            std::string(mmap.path.substr(kernel_name.size())), Address{mmap.file_offset}};
  }
  if (mmap.in_kernel) {
    // perf shows the path only of a module whose build id it knows.
    const std::string name = kernel_module_name(mmap.path);
    return {.kind = ModuleKind::kernel_module,
            .path = build_id.empty() ? name : std::string(mmap.path),
            .build_id = kernel_build_id_,
            .kallsyms_tag = name};
  }
  if (mmap.executable && has_no_file(mmap.path)) {
    return {ModuleKind::jit, fmt::format("/tmp/perf-{}.map", mmap.pid)};
  }
  return {ModuleKind::file, std::string(mmap.path), build_id};
}

binary::Module& ModuleSet::module_for(const binary::ModuleIdentity& identity) {
  const auto [entry, is_new] = modules_.try_emplace(identity, identity, search_);
  if (is_new && identity.kind == ModuleKind::file && identity.build_id.empty())
    put_on_trial(entry->second);
  return entry->second;
}

binary::Mapping ModuleSet::mapping_for(const perfdata::Mmap& mmap) {
  const binary::ModuleIdentity identity = identify(mmap);
  binary::Mapping mapping{.start = Address{mmap.start},
                          .end = Address{mmap.start + std::min(mmap.length, ~mmap.start)},
                          .offset = FileOffset{mmap.file_offset},
                          .module = &module_for(identity),
                          .is_executable = mmap.executable || mmap.in_kernel};
  if (identity.kind != ModuleKind::file) mapping.offset = FileOffset{mmap.start};
  // Without privileges perf cannot learn the kernel's bounds, and writes zeros.
  if (identity.kind == ModuleKind::kernel && mmap.length == 0)
    mapping.end = Address{~std::uint64_t{0}};
  return mapping;
}

void ModuleSet::follow_kernel(const perfdata::Record& record, MemoryMap& kernel) {
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record); mmap != nullptr && mmap->in_kernel)
    kernel.map(mapping_for(*mmap));
  const auto* other = std::get_if<perfdata::OtherRecord>(&record);
  if (other == nullptr || !other->kernel_symbol) return;
  const perfdata::KernelSymbol& symbol = *other->kernel_symbol;
  const Address start{symbol.start};
  if (symbol.is_gone) {
    kernel_symbols_.remove(start, kernel);
  } else if (!symbol.name.empty() && (!imitates_perf_ || kernel.space().find(start) == nullptr)) {
    kernel_symbols_.add(
        {.start = start,
         .end = start + std::min<std::uint64_t>(symbol.length, ~symbol.start),
         .offset = FileOffset{symbol.start},
         .module = &module_for(
             {.kind = ModuleKind::kernel_symbol, .path = symbol.name, .anchor = start})},
        kernel);
  }
}

std::vector<binary::Module*> ModuleSet::needed() {
  std::vector<binary::Module*> result;
  for (auto& [identity, module] : modules_) {
    if (module.was_needed()) result.push_back(&module);
  }
  return result;
}

}  // namespace lbrsim::replay
