#include "perfdata/read/header_text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/text/text.hpp"
#include "perfdata/format/attr_text.hpp"
#include "perfdata/format/features.hpp"

namespace lbrsim::perfdata {
namespace {

/// perf's names, from feature 1 on.
constexpr std::string_view header_feature_names =
    "TRACING_DATA BUILD_ID HOSTNAME OSRELEASE VERSION ARCH NRCPUS CPUDESC CPUID TOTAL_MEM CMDLINE "
    "EVENT_DESC CPU_TOPOLOGY NUMA_TOPOLOGY BRANCH_STACK PMU_MAPPINGS GROUP_DESC AUXTRACE STAT "
    "CACHE SAMPLE_TIME MEM_TOPOLOGY CLOCKID DIR_FORMAT BPF_PROG_INFO BPF_BTF COMPRESSED "
    "CPU_PMU_CAPS CLOCK_DATA HYBRID_TOPOLOGY PMU_CAPS";

/// A count, and that many items.
template <typename ReadItem>
std::string joined_items(ByteReader& input, std::string_view separator, ReadItem read_item) {
  std::vector<std::string> items;
  for (std::uint32_t left = input.u32(); left > 0; --left) items.push_back(read_item(input));
  return fmt::format("{}", fmt::join(items, separator));
}

std::string capabilities_text(ByteReader& input) {
  return joined_items(input, ", ", [](ByteReader& item) {
    const std::string name = read_string(item);
    return name + "=" + read_string(item);
  });
}

std::string pmu_mapping_text(ByteReader& input) {
  const std::uint32_t type = input.u32();
  return fmt::format("{} = {}", read_string(input), type);
}

std::string header_seconds(std::uint64_t nanoseconds) {
  return fmt::format("{}.{:06}", nanoseconds / 1'000'000'000, nanoseconds / 1000 % 1'000'000);
}

class HeaderPrinter {
 public:
  explicit HeaderPrinter(const Reader& reader)
      : metadata_(reader.metadata()), capture_(reader.name()) {}

  std::string text() && {
    add("========");
    add_storage();
    std::string unshown;
    std::string missing;
    unsigned number = 0;
    for (const std::string_view name : split_list(header_feature_names, ' ')) {
      const bool is_present = metadata_.stored_header.features.contains(++number);
      if (!is_present) missing.append(name).append(" ");
      if (number == feature::event_names) {
        add_events();
      } else if (is_present && !add_feature(number)) {
        unshown.append(" ").append(name);
      }
    }
    if (!unshown.empty()) add("features not shown:" + unshown);
    if (!metadata_.is_pipe) add("missing features: " + missing);
    add("========");
    return std::move(text_) + "#\n";
  }

 private:
  void add(std::string_view line) { text_ += "# " + printable(line) + "\n"; }

  void add_storage() {
    struct stat status{};
    std::tm written{};
    if (::stat(capture_.c_str(), &status) == 0 &&
        ::localtime_r(&status.st_mtime, &written) != nullptr)
      add(fmt::format("captured on    : {:%a %b %e %H:%M:%S %Y}", written));
    const StoredHeader& header = metadata_.stored_header;
    add("header version : 1");
    add(fmt::format("data offset    : {}", header.data_offset));
    add(fmt::format("data size      : {}", header.data_bytes));
    add(fmt::format("feat offset    : {}", header.data_offset + header.data_bytes));
  }

  void add_events() {
    for (const Event& event : metadata_.events) {
      const std::string ids =
          event.ids.empty() ? "" : fmt::format(", id = {{ {} }}", fmt::join(event.ids, ", "));
      add(fmt::format("event : name = {}, {}{}", event.name, ids, attr_text(event.attr)));
    }
  }

  void add_groups() {
    for (const EventGroup& group : event_groups(metadata_, capture_)) {
      std::vector<std::string_view> names;
      for (const Event& event : std::span(metadata_.events).subspan(group.leader, group.size))
        names.push_back(event.name);
      add(fmt::format("group: {}{{{}}}", group.name == "{anon_group}" ? "" : group.name,
                      fmt::join(names, ",")));
    }
  }

  void add_times(TimeSpan span) {
    add("time of first sample : " + header_seconds(span.first));
    add("time of last sample : " + header_seconds(span.last));
    add(fmt::format("sample duration : {:10.3f} ms",
                    static_cast<double>(span.last - span.first) / 1e6));
  }

  void add_cpu_counts(ByteReader& input) {
    const std::uint32_t available = input.u32();
    add(fmt::format("nrcpus online : {}", input.u32()));
    add(fmt::format("nrcpus avail : {}", available));
  }

  void add_compression(ByteReader& input) {
    const auto [version, type, level, ratio] = input.read<std::array<std::uint32_t, 4>>();
    add(fmt::format("compressed : {}, level = {}, ratio = {}", type == 1 ? "Zstd" : "Unknown",
                    level, ratio));
  }

  void add_other_capabilities(ByteReader& input) {
    for (std::uint32_t left = input.u32(); left > 0; --left) {
      const std::string capabilities = capabilities_text(input);
      add(read_string(input) + " pmu capabilities: " + capabilities);
    }
  }

  /// Returns false for one that has no lines here.
  bool add_feature(unsigned number) {
    if (number == feature::branch_stack) add("contains samples with branch stack");
    if (number == feature::auxtrace) add("contains AUX area data (e.g. instruction trace)");
    auto stored = stored_feature(metadata_, number, capture_);
    if (!stored || number == feature::auxtrace) return true;
    ByteReader& input = *stored;
    switch (number) {
      case feature::host_name: add("hostname : " + read_string(input)); break;
      case feature::kernel_release: add("os release : " + read_string(input)); break;
      case feature::perf_version: add("perf version : " + read_string(input)); break;
      case feature::arch: add("arch : " + read_string(input)); break;
      case feature::cpu_count: add_cpu_counts(input); break;
      case feature::processor_name: add("cpudesc : " + read_string(input)); break;
      case feature::cpuid: add("cpuid : " + read_string(input)); break;
      case feature::total_memory: add(fmt::format("total memory : {} kB", input.u64())); break;
      case feature::command_line:
        add("cmdline : " + joined_items(input, " ", read_string) + " ");
        break;
      case feature::pmu_mappings:
        add("pmu mappings: " + joined_items(input, ", ", pmu_mapping_text));
        break;
      case feature::groups: add_groups(); break;
      case feature::sample_times: add_times(input.read<TimeSpan>()); break;
      case feature::clock_resolution:
        add(fmt::format("clockid frequency: {} MHz", input.u64() * 1000));
        break;
      case feature::compressed: add_compression(input); break;
      case feature::cpu_pmu_caps: add("cpu pmu capabilities: " + capabilities_text(input)); break;
      case feature::pmu_caps: add_other_capabilities(input); break;
      default: return false;
    }
    return true;
  }

  const Metadata& metadata_;
  const std::string& capture_;
  std::string text_;
};

}  // namespace

std::string header_text(const Reader& reader) { return HeaderPrinter(reader).text(); }

}  // namespace lbrsim::perfdata
