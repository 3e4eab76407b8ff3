#include "sim/case/case_writer.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sim/case/case_contents.hpp"

namespace lbrsim::sim {

namespace fs = std::filesystem;

CaseWriter::CaseWriter(const std::string& destination, perfdata::Metadata metadata,
                       const std::string& scenario_text)
    : folder_(destination, "a case", [=] { check_case_is_untouched(destination, scenario_text); }),
      capture_(folder_.path() + "/" + case_file::capture, std::move(metadata)),
      truth_(folder_.path() + "/" + case_file::truth) {
  narrow_audience_to(capture_.metadata().audience);
}

std::string CaseWriter::binary_path(const std::string& build_id, const std::string& name) {
  return fmt::format("{}/{}/{}", case_file::binaries, build_id, name);
}

std::string CaseWriter::binary_path(const perfdata::BuildIdEntry& identity) {
  return binary_path(identity.build_id,
                     identity.in_kernel ? "vmlinux" : fs::path(identity.path).filename().string());
}

void CaseWriter::add_binary(const perfdata::BuildIdEntry& identity, Bytes content) {
  capture_.add_build_id(identity);
  const std::string& id = identity.build_id;
  if (!kept_build_ids_.insert(id).second) return;
  const std::string path = binary_path(identity);
  add_file(path, content);
  const std::string links =
      fmt::format("{}/{}/.build-id/{}", folder_.path(), case_file::perf_cache, id.substr(0, 2));
  make_folders(links);
  // Only stock perf needs the link, so a file system without links can do without.
  std::error_code ignored;
  fs::create_symlink("../../../" + path, links + "/" + id.substr(2), ignored);
}

void CaseWriter::add_file(const std::string& name, Bytes content) {
  const fs::path path = fs::path(folder_.path()) / name;
  make_folders(path.parent_path());
  write_file(path, content);
}

void CaseWriter::commit(const CaseInfo& info) {
  capture_.finish();
  truth_.finish();
  add_file(case_file::info, bytes_of(info.to_json()));
  add_file(contents_file, bytes_of(list_contents(folder_.path())));
  folder_.commit();
}

}  // namespace lbrsim::sim
