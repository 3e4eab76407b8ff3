#include "validators/fuzz/run_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/folder_lock.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "base/files/placement.hpp"
#include "base/text/choice.hpp"
#include "base/text/json_writer.hpp"
#include "replay/stitch/stitcher.hpp"
#include "sim/case/json.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t fuzz_format = 1;
constexpr std::size_t max_fuzz_index_bytes = 64U << 20U;

std::string json_of_run(const FuzzRun& run) {
  const FuzzSettings& settings = run.settings;
  JsonWriter json(JsonLayout::indented);
  json.open_object()
      .add("format", fuzz_format)
      .add("version", settings.made_by)
      .add("source", "model")
      .add("stitcher", settings.subject.stitcher)
      .add("resolver", settings.subject.resolver)
      .add("timeout", settings.subject.timeout_seconds)
      .add("min_confidence", settings.subject.min_confidence)
      .add("seed", settings.seed)
      .add("features", settings.features.text())
      .add("programs", settings.programs)
      .add("max_finds", settings.max_finds)
      .add("shard", run.shard.text())
      .add("interrupted", run.was_interrupted)
      .add("tried", run.tried)
      .add("failing", run.failing);
  json.add_objects("finds", run.finds, [&](const Find& find) {
    json.add("file", find.name() + ".yaml")
        .add("program", find.program)
        .add("fault", name_of(find.fault))
        .add("features", find.features.text())
        .add("symptom", find.symptom)
        .add("simplest", find.is_simplest)
        .add("fully_shrunk", find.is_fully_shrunk)
        .add("scenario", find.scenario);
  });
  return std::string(json.finish());
}

FuzzRun run_of_json(const sim::Json& json) {
  using sim::count_at;
  sim::check_format(json, fuzz_format);
  FuzzRun run{.settings = {.subject = {json.at("stitcher"), json.at("resolver"), json.at("timeout"),
                                       sim::optional_number_at(json, "min_confidence")},
                           .seed = count_at(json, "seed"),
                           .features = sim::Features::parse(json.at("features").get<std::string>()),
                           .max_finds = count_at(json, "max_finds"),
                           .made_by = json.at("version")},
              .shard = Shard::parse(json.at("shard").get<std::string>()),
              .tried = count_at(json, "tried"),

              .was_interrupted = json.at("interrupted")};
  if (std::string& name = run.settings.subject.stitcher; !name.empty())
    name = replay::stitcher_names()[choose("stitcher", name, replay::stitcher_names())];
  if (!json.at("programs").is_null()) run.settings.programs = count_at(json, "programs");
  for (const sim::Json& program : json.at("failing"))
    run.failing.push_back(sim::count_from(program));
  for (const sim::Json& find : json.at("finds")) {
    const std::string fault = find.at("fault");
    run.finds.push_back({.program = count_at(find, "program"),
                         .fault = static_cast<Fault>(choose("fault", fault, fault_names())),
                         .features = sim::Features::parse(find.at("features").get<std::string>()),
                         .symptom = find.at("symptom"),
                         .scenario = find.at("scenario"),
                         .is_simplest = find.at("simplest"),
                         .is_fully_shrunk = find.at("fully_shrunk")});
  }
  return run;
}

void check_holds_only_its_run(const std::string& folder) {
  FuzzRun earlier;
  try {
    earlier = load_fuzz_run(folder);
  } catch (const InputError&) {
    throw InputError::in_file(folder,
                              "is not empty and is not a fuzz run's folder, so it is not replaced");
  }
  for (const std::string& name : entries_below(folder)) {
    const std::filesystem::directory_entry entry(std::filesystem::path(folder) / name);
    const auto is_this_file = [&](const Find& find) {
      return name == find.name() + ".yaml" && entry.is_regular_file() &&
             entry.file_size() == find.scenario.size() &&
             read_text_file(entry.path(), max_fuzz_index_bytes) == find.scenario;
    };
    if (name == fuzz_index_name || std::ranges::any_of(earlier.finds, is_this_file)) continue;
    throw InputError::in_file(
        folder,
        fmt::format("holds '{}', which is not as the earlier run left it; move it away first",
                    name));
  }
}

StagedFolder stage_fuzz_run(const std::string& folder) {
  return {folder, "a fuzz run", [folder] { check_holds_only_its_run(folder); }};
}

/// It is made at once, so that two runs that end together do not choose the same.
std::string new_fuzz_folder() {
  std::string name = "fuzz-finds";
  for (int number = 2; ::mkdir(name.c_str(), ACCESSPERMS) != 0; ++number) {
    if (errno != EEXIST) throw InputError::from_errno(name, "create the folder");
    name = fmt::format("fuzz-finds-{}", number);
  }
  return name;
}

}  // namespace

FuzzRun load_fuzz_run(const std::string& folder) {
  const std::string path = folder + "/" + fuzz_index_name;
  const std::string text = read_text_file(path, max_fuzz_index_bytes);
  FuzzRun run;
  try {
    sim::read_json(text, [&](const sim::Json& json) { run = run_of_json(json); });
  } catch (const InputError& error) {
    throw InputError::in_file(path, error.what());
  }
  return run;
}

void check_fuzz_destination(const std::string& folder) {
  const FolderLock lock(folder);
  stage_fuzz_run(folder);
}

std::string save_fuzz_run(const FuzzRun& run, std::string folder) {
  if (folder.empty() && run.finds.empty()) return "";
  if (folder.empty()) folder = new_fuzz_folder();
  const FolderLock lock(folder);
  StagedFolder staged(stage_fuzz_run(folder));
  for (const Find& find : run.finds)
    write_file(staged.path() + "/" + find.name() + ".yaml", bytes_of(find.scenario));
  write_file(staged.path() + "/" + fuzz_index_name, bytes_of(json_of_run(run)));
  staged.commit();
  return folder;
}

}  // namespace lbrsim::validators
