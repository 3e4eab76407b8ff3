#include "tests/property/generated_capture.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "base/text/hexadecimal.hpp"
#include "base/text/text.hpp"

namespace lbrsim::test {
namespace {

constexpr std::uint64_t optional_sample_fields =
    PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
    PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
    PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
constexpr std::uint64_t optional_branch_fields =
    PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX | perfdata::branch_counters_bit;
constexpr std::uint64_t optional_counter_fields =
    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;

std::size_t bits_in(std::uint64_t word) { return static_cast<std::size_t>(std::popcount(word)); }

template <typename Item>
std::string hexadecimal_bytes(std::span<const Item> items) {
  return "[" + hexadecimal_of(std::as_bytes(items)) + "]";
}

struct RecordText {
  std::string operator()(const perfdata::Sample& sample) const {
    return fmt::format(
        "sample kernel={} exact={} ip={:x} address={:x} period={} counters={} callchain={} "
        "branches={} branch_counters={} hw_index={:x} registers={:x}{} stack={} weight={} "
        "source={:x}",
        sample.in_kernel, sample.exact_ip, sample.ip, sample.address, sample.period,
        hexadecimal_bytes(sample.counter_words), hexadecimal_bytes(sample.callchain),
        hexadecimal_bytes(sample.branches), hexadecimal_bytes(sample.branch_counters),
        sample.hw_index, sample.register_mask, hexadecimal_bytes(sample.registers),
        hexadecimal_bytes(sample.stack), sample.weight, sample.data_source);
  }
  std::string operator()(const perfdata::Mmap& mmap) const {
    return fmt::format("mmap kernel={} executable={} {:x}+{:x}@{:x} '{}' id={}", mmap.in_kernel,
                       mmap.executable, mmap.start, mmap.length, mmap.file_offset,
                       printable(mmap.path), mmap.build_id);
  }
  std::string operator()(const perfdata::Comm& comm) const {
    return fmt::format("comm '{}' exec={}", printable(comm.name), comm.from_exec);
  }
  std::string operator()(const perfdata::Fork& fork) const {
    return fmt::format("fork of {}/{} preexisting={}", fork.parent_pid, fork.parent_tid,
                       fork.preexisting);
  }
  std::string operator()(const perfdata::Exit& /*exit*/) const { return "exit"; }
  std::string operator()(const perfdata::Lost& lost) const {
    return fmt::format("lost {}", lost.count);
  }
  template <typename Other>
  std::string operator()(const Other& /*other*/) const {
    return "another record";
  }
};

}  // namespace

class CaptureContent::Draws {
 public:
  explicit Draws(const DrawnWords& words) : words_(words) {}

  std::uint64_t word() {
    if (words_.empty()) return 0;
    return std::exchange(words_, words_.subspan(1)).front();
  }
  std::uint32_t id() { return static_cast<std::uint32_t>(word()); }
  std::uint64_t below(std::uint64_t limit) { return word() % limit; }
  bool flag() { return below(2) == 1; }

  /// Any bytes but NUL, of any length around the multiples that fields are padded to.
  std::string text() {
    const std::uint64_t choice = word();
    std::string result;
    while (result.size() < choice % 131)
      result += static_cast<char>(1 + (choice / 131 * (result.size() + 1) + 'a' - 1) % 255);
    return result;
  }

  std::string build_id() {
    const std::uint64_t choice = word();
    return fmt::format("{0:016x}{0:016x}{0:016x}", choice).substr(0, 2 * (choice % 21));
  }

 private:
  std::span<const std::uint64_t> words_;
};

CaptureContent::CaptureContent(const GeneratedCapture& capture) {
  Draws header(capture.header);
  draw_metadata(header);
  metadata.is_pipe = capture.mode == FileMode::pipe || capture.mode == FileMode::compressed_pipe;
  for (const DrawnWords& words : capture.records) {
    Draws draws(words);
    records.push_back(draw_record(draws));
  }
}

void CaptureContent::draw_metadata(Draws& draws) {
  const std::uint64_t event_count = 1 + draws.below(3);
  while (metadata.events.size() < event_count) {
    perfdata::Event& event = metadata.events.emplace_back();
    event.attr.size = perfdata::written_attr_bytes;
    event.attr.sample_id_all = 1;
    event.attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                             (draws.word() & optional_sample_fields) |
                             (event_count > 1 ? std::uint64_t{PERF_SAMPLE_IDENTIFIER} : 0);
    event.attr.branch_sample_type = draws.word() & optional_branch_fields;
    event.attr.read_format = draws.word() & optional_counter_fields;
    event.attr.sample_regs_user = draws.below(1U << 12U);
    event.name = "e" + draws.text();
    event.ids = {metadata.events.size(), 100 + metadata.events.size()};
  }
  metadata.branch_mode = draws.flag();
  metadata.arch = draws.text();
  metadata.cpuid = draws.text();
  metadata.cpu_count = draws.id();
  for (auto left = draws.below(3); left > 0; --left) metadata.command_line.push_back(draws.text());
  for (auto left = draws.below(3); left > 0; --left)
    metadata.build_ids.push_back({draws.text(), draws.build_id(), draws.flag()});
  for (const char* pmu : {"cpu", "cpu_core", "cpu_atom"}) {
    if (!draws.flag()) continue;
    metadata.pmu_names[draws.id()] = pmu;
    metadata.pmu_capabilities[pmu] = {{"branches", draws.text()}};
  }
}

perfdata::Record CaptureContent::draw_record(Draws& draws) {
  // Half of all are samples.
  const std::uint64_t kind = draws.below(10);
  perfdata::Stamp stamp{.time = 1 + records.size(),
                        .event = static_cast<std::uint32_t>(draws.below(metadata.events.size()))};
  stamp.pid = draws.id();
  stamp.tid = draws.id();
  if (metadata.events[stamp.event].samples(PERF_SAMPLE_CPU)) stamp.cpu = draws.id();
  const auto text = [&] { return std::string_view(texts_.emplace_back(draws.text())); };
  switch (kind) {
    case 5:
      return perfdata::Mmap{stamp,        draws.flag(), draws.flag(), draws.word(),
                            draws.word(), draws.word(), text(),       draws.build_id()};
    case 6: return perfdata::Comm{stamp, text(), draws.flag()};
    case 7: return perfdata::Fork{stamp, draws.id(), draws.id(), draws.flag()};
    case 8: return perfdata::Exit{stamp};
    case 9: return perfdata::Lost{stamp, draws.word()};
    default: return draw_sample(stamp, draws);
  }
}

std::span<const std::uint64_t> CaptureContent::draw_words(std::size_t count, Draws& draws) {
  DrawnWords& words = words_.emplace_back();
  const std::uint64_t step = draws.word();
  while (words.size() < count) words.push_back(step * (words.size() + 1));
  return words;
}

perfdata::Sample CaptureContent::draw_sample(const perfdata::Stamp& stamp, Draws& draws) {
  const perfdata::Event& event = metadata.events[stamp.event];
  perfdata::Sample sample{stamp, draws.flag(), draws.flag()};
  if (event.samples(PERF_SAMPLE_BRANCH_STACK)) {
    auto& branches = branches_.emplace_back();
    for (const std::uint64_t word : draw_words(draws.below(33), draws))
      branches.push_back({word, word * 3, word * 5});
    sample.branches = branches;
  }
  if (event.branch_option(PERF_SAMPLE_BRANCH_HW_INDEX)) sample.hw_index = draws.word();
  if (event.branch_option(perfdata::branch_counters_bit))
    sample.branch_counters = draw_words(sample.branches.size(), draws);
  if (event.samples(PERF_SAMPLE_CALLCHAIN)) sample.callchain = draw_words(draws.below(20), draws);
  if (event.samples(PERF_SAMPLE_IP)) sample.ip = draws.word();
  if (event.samples(PERF_SAMPLE_ADDR)) sample.address = draws.word();
  if (event.samples(PERF_SAMPLE_PERIOD)) sample.period = draws.word();
  if (event.samples(PERF_SAMPLE_READ))
    sample.counter_words = draw_words(1 + bits_in(event.attr.read_format), draws);
  if (event.samples(PERF_SAMPLE_REGS_USER) && draws.flag()) {
    sample.register_mask = event.attr.sample_regs_user;
    sample.registers = draw_words(bits_in(sample.register_mask), draws);
  }
  if (event.samples(PERF_SAMPLE_STACK_USER))
    sample.stack = bytes_of(texts_.emplace_back(draws.text()));
  if (event.samples(PERF_SAMPLE_WEIGHT)) sample.weight = draws.word();
  if (event.samples(PERF_SAMPLE_DATA_SRC)) sample.data_source = draws.word();
  return sample;
}

std::string GeneratedCapture::description() const {
  const CaptureContent content(*this);
  std::string text =
      fmt::format("a {} with {}\n", file_mode_names.at(static_cast<std::size_t>(mode)),
                  text_of_metadata(content.metadata));
  for (const perfdata::Record& record : content.records) text += text_of_record(record) + "\n";
  return text;
}

std::string text_of_record(const perfdata::Record& record) {
  const perfdata::Stamp& stamp = stamp_of(record);
  return fmt::format("time={} event={} thread={}/{} cpu={:x} {}", stamp.time, stamp.event,
                     stamp.pid, stamp.tid, stamp.cpu, std::visit(RecordText(), record));
}

std::string text_of_metadata(const perfdata::Metadata& metadata) {
  std::string text =
      fmt::format("pipe={} branch_mode={} arch='{}' cpuid='{}' cpus={}", metadata.is_pipe,
                  metadata.branch_mode, metadata.arch, metadata.cpuid, metadata.cpu_count);
  for (const perfdata::Event& event : metadata.events) {
    text += fmt::format(" event='{}' fields={:x} branch={:x} read={:x} registers={:x} ids={}",
                        event.name, event.attr.sample_type, event.attr.branch_sample_type,
                        event.attr.read_format, event.attr.sample_regs_user,
                        hexadecimal_bytes(std::span(event.ids)));
  }
  for (const std::string& word : metadata.command_line) text += fmt::format(" word='{}'", word);
  for (const perfdata::BuildIdEntry& entry : metadata.build_ids) {
    text +=
        fmt::format(" binary='{}' id={} kernel={}", entry.path, entry.build_id, entry.in_kernel);
  }
  for (const auto& [type, name] : metadata.pmu_names) text += fmt::format(" pmu{}={}", type, name);
  for (const auto& [pmu, capabilities] : metadata.pmu_capabilities) {
    for (const auto& [name, value] : capabilities)
      text += fmt::format(" {}/{}='{}'", pmu, name, value);
  }
  return printable(text);
}

}  // namespace lbrsim::test
