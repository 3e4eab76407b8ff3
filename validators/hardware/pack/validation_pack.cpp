#include "validators/hardware/pack/validation_pack.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "base/text/json_writer.hpp"
#include "base/text/text.hpp"
#include "perfdata/live/machine_names.hpp"
#include "sim/case/case_writer.hpp"
#include "sim/case/json.hpp"
#include "validators/hardware/microbenchmarks.hpp"
#include "validators/hardware/pack/tar_archive.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t pack_format = 1;
constexpr const char* pack_root = "validation";
constexpr const char* pack_manifest = "validation/pack.json";

/// Folders may name a user. A binary is found by its build id, so it needs none.
std::string without_folders(std::string_view path) {
  const bool is_file = path.starts_with('/') && !path.starts_with("//");
  return std::string(is_file ? path.substr(path.rfind('/')) : path);
}

/// Starts from nothing, so that what a later release adds is not sent unnamed.
perfdata::Metadata metadata_to_send(const perfdata::Metadata& whole) {
  perfdata::Metadata sent{.events = whole.events,
                          .arch = whole.arch,
                          .cpuid = whole.cpuid,
                          .cpu_count = whole.cpu_count,
                          .command_line = {"lbrsim", "record"},
                          .build_ids = whole.build_ids,
                          .pmu_names = whole.pmu_names,
                          .pmu_capabilities = whole.pmu_capabilities,
                          .branch_mode = whole.branch_mode};
  for (perfdata::BuildIdEntry& entry : sent.build_ids) entry.path = without_folders(entry.path);
  perfdata::MachineNames::of(whole).store_in(sent);
  return sent;
}

std::vector<std::byte> capture_to_send(const Case& packed) {
  const TemporaryFolder scratch;
  perfdata::Writer writer(scratch / sim::case_file::capture, metadata_to_send(packed.metadata));
  perfdata::Reader reader(packed.capture);
  while (const perfdata::Record* record = reader.next()) {
    if (const auto* mapping = std::get_if<perfdata::Mmap>(record)) {
      const std::string path = without_folders(mapping->path);
      perfdata::Mmap sent = *mapping;
      sent.path = path;
      writer.write(sent);
    } else if (!std::holds_alternative<perfdata::OtherRecord>(*record)) {
      writer.write(*record);
    }
  }
  writer.finish();
  return InputFile(scratch / sim::case_file::capture).read_whole();
}

/// Another program's case would show that program, which the description does not say.
void check_is_case_of(const Microbenchmark& benchmark, const Case& packed) {
  const auto copies_stack = [](const perfdata::Event& event) {
    return event.samples(PERF_SAMPLE_STACK_USER);
  };
  if (packed.info.name == benchmark.name &&
      std::ranges::none_of(packed.metadata.events, copies_stack)) {
    return;
  }
  throw InputError::in_file(packed.folder,
                            "was not made by 'lbrsim validate', so it is not packed");
}

class Packer {
 public:
  void add_case(const Microbenchmark& benchmark, const CoreType& type, const std::string& folder) {
    const Case packed(benchmark.case_in(type.folder_in(folder)));
    check_is_case_of(benchmark, packed);
    const std::string place = benchmark.case_in(type.folder_in(pack_root)) + "/";
    sim::CaseInfo info = packed.info;
    info.command = {info.name};
    add_file(place + sim::case_file::info, bytes_of(info.to_json()));
    add_file(place + sim::case_file::capture, capture_to_send(packed));
    add_file(place + sim::case_file::truth,
             InputFile(packed.folder + "/" + sim::case_file::truth).read_whole());
    entries_.push_back({.name = place + sim::case_file::binaries,
                        .target = type.name.empty() ? "../binaries" : "../../binaries"});
    for (const perfdata::BuildIdEntry& binary : packed.metadata.build_ids)
      add_binary(binary, packed);
    note_machine(packed, type);
    ++case_count_;
  }

  std::string write(const std::string& junit, const std::string& path) && {
    const std::vector<std::string> contents = describe_contents();
    JsonWriter manifest(JsonLayout::indented);
    manifest.open_object()
        .add("format", pack_format)
        .add("version", sim::version())
        .add("contents", contents);
    add_file(pack_manifest, bytes_of(manifest.finish()));
    add_file(fmt::format("{}/junit.xml", pack_root), bytes_of(junit));
    const std::uint64_t bytes = write_tar(path, entries_);

    constexpr std::size_t line_bytes = 96;
    std::string text =
        fmt::format("{} ({} KiB) holds:\n", printable(path), with_separators(bytes >> 10U));
    for (const std::string& item : contents) {
      for (const std::string& line : wrapped_lines("- " + printable(item), line_bytes, 2))
        text += line + "\n";
    }
    return text +
           "It has no host name, environment or stack copy, and its captures name no folder.\n"
           "Nothing has been sent. 'tar -xf' opens it, and 'lbrsim validate FILE' judges it "
           "again.\n";
  }

 private:
  void add_file(std::string name, Bytes content) {
    entries_.push_back({std::move(name), {content.begin(), content.end()}});
  }

  void add_binary(const perfdata::BuildIdEntry& binary, const Case& packed) {
    const std::string name = sim::CaseWriter::binary_path(binary);
    std::error_code ignored;
    if (!std::filesystem::exists(packed.folder + "/" + name, ignored)) return;
    if (!build_ids_.insert(binary.build_id).second) return;
    add_file(fmt::format("{}/{}", pack_root, name),
             InputFile(packed.folder + "/" + name).read_whole());
    const std::string file_name = std::filesystem::path(name).filename();
    if (file_name != packed.info.name) libraries_.insert(file_name);
  }

  void note_machine(const Case& packed, const CoreType& type) {
    const auto names = perfdata::MachineNames::of(packed.metadata);
    std::string text =
        fmt::format("{} ({}, {}, {})", packed.info.source, packed.info.cpu, packed.metadata.cpuid,
                    counted(packed.metadata.cpu_count, "CPU"));
    if (!names.processor.empty()) text += ", " + names.processor;
    if (!names.kernel_release.empty()) text += ", Linux " + names.kernel_release;
    if (!type.name.empty()) text += ", " + type.name;
    machines_.insert(text);
  }

  std::vector<std::string> describe_contents() const {
    return {fmt::format("the machine, with what its kernel says of the counters: {}",
                        fmt::join(machines_, "; ")),
            fmt::format("{} of lbrsim's microbenchmarks. A sample has process and thread ids, the "
                        "time since boot, the ring, the true calls, and perhaps the stack pointer "
                        "and the words that a walk of the frame pointers found",
                        counted(case_count_, "recording")),
            "the names and addresses of the files that those programs mapped",
            fmt::format("copies of the programs as they were built, with any folder names that the "
                        "compiler left in them, and of: {}",
                        fmt::join(libraries_, ", ")),
            "junit.xml, with the verdicts and any measured overhead"};
  }

  std::vector<TarEntry> entries_;
  std::set<std::string> build_ids_;
  std::set<std::string> libraries_;
  std::set<std::string> machines_;
  std::uint64_t case_count_ = 0;
};

}  // namespace

std::string write_pack(const std::string& folder, const std::vector<CoreType>& types,
                       const std::string& junit, const std::string& path) {
  Packer packer;
  for (const CoreType& type : types) {
    for (const Microbenchmark& benchmark : microbenchmarks()) {
      if (benchmark.has_case_in(type.folder_in(folder))) packer.add_case(benchmark, type, folder);
    }
  }
  return std::move(packer).write(junit, path);
}

OpenedPack::OpenedPack(const std::string& path) {
  bool has_manifest = false;
  std::vector<std::filesystem::path> cases;
  read_tar(path, [&](const std::string& name, Bytes content) {
    const std::filesystem::path file = scratch_ / name;
    make_folders(file.parent_path());
    write_file(file, content);
    if (file.filename() == sim::case_file::info) cases.push_back(file.parent_path());
    if (name != pack_manifest) return;
    has_manifest = true;
    try {
      sim::read_json(text_of(content),
                     [](const sim::Json& json) { sim::check_format(json, pack_format); });
    } catch (const InputError& error) {
      throw InputError::in_file(path, error.what());
    }
  });
  if (!has_manifest) throw InputError::in_file(path, "is no pack of lbrsim's: it has no pack.json");
  // A stranger's links could lead anywhere, so these are our own, made after the last file.
  for (const std::filesystem::path& one : cases) {
    std::error_code ignored;
    std::filesystem::create_symlink(std::filesystem::absolute(folder()) / sim::case_file::binaries,
                                    one / sim::case_file::binaries, ignored);
  }
}

std::string OpenedPack::folder() const { return scratch_ / pack_root; }

}  // namespace lbrsim::validators
