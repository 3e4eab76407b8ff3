#include "tests/support/captures.hpp"

#include "perfdata/read/reader.hpp"
#include "perfdata/write/writer.hpp"

namespace lbrsim::test {

perfdata::Metadata plain_metadata(std::uint64_t branch_options) {
  perfdata::Event event{.name = "cycles", .ids = {1}};
  event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                           PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  if (branch_options != 0) event.attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
  event.attr.branch_sample_type = branch_options;
  event.attr.sample_id_all = 1;
  return {.events = {event},
          .arch = "x86_64",
          .pmu_capabilities = {{"cpu", {{"branches", "32"}}}},
          .branch_mode = event.has_plain_branches()};
}

perfdata::Sample sample_at(std::uint64_t time, std::uint64_t ip, std::uint32_t tid) {
  perfdata::Sample sample{{tid, tid, time}};
  sample.ip = ip;
  return sample;
}

void write_capture(const std::string& path, const perfdata::Metadata& metadata,
                   const std::vector<perfdata::Record>& records) {
  perfdata::Writer writer(path, metadata);
  for (const perfdata::Record& record : records) writer.write(record);
  writer.finish();
}

std::vector<KeptSample> read_samples(const std::string& path) {
  std::vector<KeptSample> samples;
  perfdata::Reader reader{perfdata::Source(path)};
  while (const perfdata::Record* record = reader.next()) {
    const auto* sample = std::get_if<perfdata::Sample>(record);
    if (sample == nullptr) continue;
    samples.push_back({*sample,
                       {sample->callchain.begin(), sample->callchain.end()},
                       {sample->branches.begin(), sample->branches.end()},
                       {sample->registers.begin(), sample->registers.end()}});
  }
  return samples;
}

std::vector<std::uint64_t> sample_times(const std::string& path) {
  std::vector<std::uint64_t> times;
  for (const KeptSample& kept : read_samples(path)) times.push_back(kept.sample.time);
  return times;
}

}  // namespace lbrsim::test
