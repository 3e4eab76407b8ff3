#include "validators/fuzz/run_folder.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/input_file.hpp"
#include "perfdata/io/output_file.hpp"
#include "replay/stitch/stitcher.hpp"
#include "sim/case/placement.hpp"

namespace lbrsim::validators {
namespace {

using FuzzJson = nlohmann::ordered_json;

constexpr int fuzz_format = 1;
constexpr std::size_t max_fuzz_index_bytes = 64U << 20U;

FuzzJson json_of_run(const FuzzRun& run) {
  FuzzJson finds = FuzzJson::array();
  for (const Find& find : run.finds) {
    finds.push_back({{"file", find.name() + ".yaml"},
                     {"program", find.program},
                     {"fault", fault_names()[static_cast<std::size_t>(find.fault)]},
                     {"features", find.features.text()},
                     {"symptom", find.symptom},
                     {"simplest", find.is_simplest},
                     {"fully_shrunk", find.is_fully_shrunk},
                     {"scenario", find.scenario}});
  }
  const FuzzSettings& settings = run.settings;
  return {{"format", fuzz_format},
          {"version", settings.made_by},
          {"source", "model"},
          {"stitcher", settings.stitcher},
          {"resolver", settings.resolver},
          {"timeout", settings.timeout_seconds},
          {"seed", settings.seed},
          {"features", settings.features.text()},
          {"programs", settings.programs ? FuzzJson(*settings.programs) : FuzzJson()},
          {"max_finds", settings.max_finds},
          {"shard", run.shard.text()},
          {"interrupted", run.was_interrupted},
          {"tried", run.tried},
          {"failing", run.failing},
          {"finds", finds}};
}

FuzzRun run_of_json(const FuzzJson& json) {
  if (const int format = json.at("format"); format != fuzz_format)
    throw InputError(fmt::format("has format {}, which needs a newer lbrsim", format));
  FuzzRun run{.settings = {.stitcher = json.at("stitcher"),
                           .resolver = json.at("resolver"),
                           .timeout_seconds = json.at("timeout"),
                           .seed = json.at("seed"),
                           .features = Features::parse(json.at("features").get<std::string>()),
                           .max_finds = json.at("max_finds"),
                           .made_by = json.at("version")},
              .shard = Shard::parse(json.at("shard").get<std::string>()),
              .tried = json.at("tried"),
              .failing = json.at("failing").get<std::vector<std::uint64_t>>(),
              .was_interrupted = json.at("interrupted")};
  if (std::string& name = run.settings.stitcher; !name.empty())
    name = replay::stitcher_names()[choose("stitcher", name, replay::stitcher_names())];
  if (!json.at("programs").is_null()) run.settings.programs = json.at("programs");
  for (const FuzzJson& find : json.at("finds")) {
    const std::string fault = find.at("fault");
    run.finds.push_back({.program = find.at("program"),
                         .fault = static_cast<Fault>(choose("fault", fault, fault_names())),
                         .features = Features::parse(find.at("features").get<std::string>()),
                         .symptom = find.at("symptom"),
                         .scenario = find.at("scenario"),
                         .is_simplest = find.at("simplest"),
                         .is_fully_shrunk = find.at("fully_shrunk")});
  }
  return run;
}

void check_holds_only_its_run(const std::string& folder) {
  if (!sim::is_occupied(folder, "a fuzz run")) return;
  FuzzRun earlier;
  try {
    earlier = load_fuzz_run(folder);
  } catch (const InputError&) {
    throw InputError::in_file(folder,
                              "is not empty and is not a fuzz run's folder, so it is not replaced");
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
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

std::string unused_fuzz_folder() {
  std::string name = "fuzz-finds";
  std::error_code ignored;
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(name, ignored));
       ++number) {
    name = fmt::format("fuzz-finds-{}", number);
  }
  return name;
}

}  // namespace

FuzzRun load_fuzz_run(const std::string& folder) {
  const std::string path = folder + "/" + fuzz_index_name;
  const std::string text = read_text_file(path, max_fuzz_index_bytes);
  try {
    return run_of_json(FuzzJson::parse(text));
  } catch (const FuzzJson::exception& error) {
    const std::string_view message = error.what();
    throw InputError::in_file(path, message.substr(message.find("] ") + 2));
  } catch (const InputError& error) {
    throw InputError::in_file(path, error.what());
  }
}

void check_fuzz_destination(const std::string& folder) {
  check_holds_only_its_run(folder);
  const sim::TemporaryFolder trial(sim::prepare_destination(folder) + ".partial-");
}

std::string save_fuzz_run(const FuzzRun& run, std::string folder) {
  if (folder.empty() && run.finds.empty()) return "";
  if (folder.empty()) folder = unused_fuzz_folder();
  check_holds_only_its_run(folder);
  const std::string destination = sim::prepare_destination(folder);
  const sim::TemporaryFolder staging(destination + ".partial-");
  const std::string staged = staging / "run";
  sim::make_folders(staged);
  for (const Find& find : run.finds)
    write_file(staged + "/" + find.name() + ".yaml", bytes_of(find.scenario));
  const std::string index =
      json_of_run(run).dump(2, ' ', false, FuzzJson::error_handler_t::replace) + "\n";
  write_file(staged + "/" + fuzz_index_name, bytes_of(index));
  sim::move_into_place(staged, destination, staging);
  return folder;
}

}  // namespace lbrsim::validators
