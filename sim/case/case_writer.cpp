#include "sim/case/case_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/placement.hpp"

namespace lbrsim::sim {
namespace {

namespace fs = std::filesystem;

bool belongs_in_case(const std::string& name) {
  static constexpr std::array<std::string_view, 6> names{case_file::info,   case_file::capture,
                                                         case_file::truth,  case_file::binaries,
                                                         case_file::source, case_file::perf_cache};
  const bool is_jit_map = name.starts_with("perf-") && name.ends_with(".map");
  return is_jit_map || std::ranges::find(names, name) != names.end();
}

void check_replaceable(const std::string& destination) {
  if (!is_occupied(destination, "a case")) return;
  try {
    CaseInfo::load(destination);
  } catch (const InputError&) {
    throw InputError::in_file(destination,
                              "is not empty and is not a case folder, so it is not replaced");
  }
  for (const auto& entry : fs::directory_iterator(destination)) {
    const std::string name = entry.path().filename();
    if (belongs_in_case(name)) continue;
    throw InputError::in_file(
        destination,
        fmt::format("holds '{}', which is no part of a case; move it away first", name));
  }
}

std::string prepare_case_destination(const std::string& destination) {
  check_replaceable(destination);
  return prepare_destination(destination);
}

/// mkdtemp makes a private folder, so the case is one inside it, with the usual permissions.
std::string make_case_folder(const TemporaryFolder& staging) {
  make_folders(staging / "case");
  return staging / "case";
}

}  // namespace

CaseWriter::CaseWriter(const std::string& destination, perfdata::Metadata metadata)
    : destination_(prepare_case_destination(destination)),
      staging_(destination_ + ".partial-"),
      folder_(make_case_folder(staging_)),
      capture_(folder_ + "/" + case_file::capture, std::move(metadata)),
      truth_(folder_ + "/" + case_file::truth) {}

std::string CaseWriter::binary_path(const std::string& build_id, const std::string& name) {
  return fmt::format("{}/{}/{}", case_file::binaries, build_id, name);
}

void CaseWriter::add_binary(const perfdata::BuildIdEntry& identity, Bytes content) {
  capture_.add_build_id(identity);
  const std::string& id = identity.build_id;
  if (!kept_build_ids_.insert(id).second) return;
  const std::string path =
      binary_path(id, identity.in_kernel ? "vmlinux" : fs::path(identity.path).filename().string());
  add_file(path, content);
  const std::string links =
      fmt::format("{}/{}/.build-id/{}", folder_, case_file::perf_cache, id.substr(0, 2));
  make_folders(links);
  // Only stock perf needs the link, so a file system without links can do without.
  std::error_code ignored;
  fs::create_symlink("../../../" + path, links + "/" + id.substr(2), ignored);
}

void CaseWriter::add_file(const std::string& name, Bytes content) {
  const fs::path path = fs::path(folder_) / name;
  make_folders(path.parent_path());
  write_file(path, content);
}

void CaseWriter::commit(const CaseInfo& info) {
  capture_.finish();
  truth_.finish();
  add_file(case_file::info, bytes_of(info.to_json()));
  check_replaceable(destination_);
  move_into_place(folder_, destination_, staging_);
}

}  // namespace lbrsim::sim
