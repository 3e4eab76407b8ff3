#include "validators/gate/test_folder.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t test_format = 1;
constexpr std::size_t max_test_bytes = 256U << 20U;

std::string results_file_in(const std::string& folder) { return folder + "/test.json"; }

void add_outcome(const TestOutcome& outcome, JsonWriter& json) {
  json.add("name", outcome.name)
      .add("passed", outcome.has_passed())
      .add("source", outcome.source)
      .add("cpu", outcome.cpu)
      .add("samples", outcome.samples);
  outcome.standing.add_to(json);
  add_scores(outcome.ring, json.key("ring"));
  json.add_objects("failures", outcome.complaints, [&](const Complaint& complaint) {
    json.add("fault", complaint.label)
        .add("message", complaint.text)
        .add("sample", complaint.sample);
  });
  json.add("improvements", outcome.improvements)
      .add("warnings", outcome.warnings)
      .add("first_bad_sample", outcome.account)
      .add("repeat", outcome.repeat_command)
      .add("explain", outcome.explain_command);
}

TestOutcome outcome_from(const sim::Json& json) {
  using Lines = std::vector<std::string>;
  TestOutcome outcome{.name = json.at("name"),
                      .source = json.at("source"),
                      .cpu = json.at("cpu"),
                      .samples = sim::count_at(json, "samples"),
                      .standing = Standing::from_json(json),
                      .ring = scores_from(json.at("ring")),
                      .improvements = json.at("improvements").get<Lines>(),
                      .warnings = json.at("warnings").get<Lines>(),
                      .account = json.at("first_bad_sample"),
                      .repeat_command = json.at("repeat"),
                      .explain_command = json.at("explain")};
  for (const sim::Json& failure : json.at("failures")) {
    outcome.complaints.push_back(
        {failure.at("fault"), failure.at("message"), sim::count_at(failure, "sample")});
  }
  return outcome;
}

TestRun test_run_from(const sim::Json& json) {
  sim::check_format(json, test_format);
  TestRun run{{.subject = {json.at("stitcher"), json.at("resolver"), json.at("timeout"),
                           sim::optional_number_at(json, "min_confidence")},
               .baseline_path = json.at("baseline_file"),
               .baseline_digest = json.at("baseline_digest"),
               .names = json.at("suite").get<std::vector<std::string>>(),
               .left_out = sim::count_at(json, "left_out"),
               .made_by = json.at("version")},
              Shard::parse(json.at("shard").get<std::string>())};
  const sim::Json& results = json.at("results");
  for (std::size_t number = 0; number < run.settings.names.size(); ++number) {
    if (!run.shard.owns(number)) continue;
    const std::string& name = run.settings.names[number];
    if (run.outcomes.size() >= results.size() ||
        run.outcomes.emplace_back(outcome_from(results.at(run.outcomes.size()))).name != name) {
      throw InputError(fmt::format("it has no result for '{}'", name));
    }
  }
  return run;
}

TestRun load_test_run(const std::string& folder) {
  const std::string path = results_file_in(folder);
  const std::string text = read_text_file(path, max_test_bytes);
  TestRun run;
  try {
    sim::read_json(text, [&](const sim::Json& json) { run = test_run_from(json); });
  } catch (const InputError& error) {
    throw InputError::in_file(path, error.what());
  }
  return run;
}

/// The name of a setting that differs, or nothing.
std::string_view differing_test_setting(const TestRun& one, const TestRun& other) {
  if (one.shard.count != other.shard.count) return "number of shards";
  if (one.settings.made_by != other.settings.made_by) return "version of lbrsim";
  if (one.settings.subject != other.settings.subject)
    return "--stitch, --min-confidence, --resolver or --timeout";
  if (one.settings.baseline_digest != other.settings.baseline_digest) return "baseline";
  return one.settings.names == other.settings.names ? "" : "set of scenarios";
}

}  // namespace

std::string test_json(const TestRun& run) {
  const TestSettings& settings = run.settings;
  JsonWriter json;
  json.open_object()
      .add("format", test_format)
      .add("version", settings.made_by)
      .add("passed", run.has_passed())
      .add("stitcher", settings.subject.stitcher)
      .add("resolver", settings.subject.resolver)
      .add("timeout", settings.subject.timeout_seconds)
      .add("min_confidence", settings.subject.min_confidence)
      .add("baseline_file", settings.baseline_path)
      .add("baseline_digest", settings.baseline_digest)
      .add("shard", run.shard.text())
      .add("suite", settings.names)
      .add("left_out", settings.left_out);
  json.add_objects("results", run.outcomes,
                   [&](const TestOutcome& outcome) { add_outcome(outcome, json); });
  return std::string(json.finish());
}

bool is_test_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(results_file_in(path), ignored);
}

void prepare_test_folder(const std::string& folder) {
  make_folders(folder);
  try {
    if (is_test_folder(folder)) load_test_run(folder);
  } catch (const InputError&) {
    throw InputError::in_file(results_file_in(folder),
                              "is not the result of a test, so it is not replaced");
  }
  const OutputFile trial(results_file_in(folder));
}

void save_test_run(const TestRun& run, const std::string& folder) {
  write_file(results_file_in(folder), bytes_of(test_json(run)));
}

TestRun merge_test_folders(const std::vector<std::string>& folders) {
  std::map<std::uint64_t, TestRun> shards;
  ShardFolders given;
  const TestRun first = load_test_run(folders.front());
  for (const std::string& folder : folders) {
    TestRun run = load_test_run(folder);
    if (const auto setting = differing_test_setting(run, first); !setting.empty()) {
      throw InputError::in_file(
          folder, fmt::format("belongs to another test than {}: it has another {}", folders.front(),
                              setting));
    }
    given.add(run.shard, folder);
    shards[run.shard.index - 1] = std::move(run);
  }
  given.check_none_missing();
  TestRun whole{first.settings};
  for (std::size_t number = 0; number < whole.settings.names.size(); ++number)
    whole.outcomes.push_back(shards.at(number % shards.size()).outcomes.at(number / shards.size()));
  return whole;
}

}  // namespace lbrsim::validators
