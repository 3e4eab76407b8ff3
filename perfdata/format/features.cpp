#include "perfdata/format/features.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/hexadecimal.hpp"
#include "base/text/numbers.hpp"
#include "perfdata/format/layout.hpp"

namespace lbrsim::perfdata {
namespace {

constexpr std::size_t string_alignment = 64;
constexpr std::uint16_t build_id_length_valid = 0x8000;

void put_string(std::string_view text, ByteWriter& output) {
  output.u32(static_cast<std::uint32_t>(round_up(text.size() + 1, string_alignment)));
  output.padded_text(text, string_alignment);
}

void put_count(std::size_t count, ByteWriter& output) {
  output.u32(static_cast<std::uint32_t>(count));
}

Capabilities read_capabilities(ByteReader& input) {
  Capabilities capabilities;
  for (std::uint32_t left = input.u32(); left > 0; --left) {
    const std::string name = read_string(input);
    capabilities[name] = read_string(input);
  }
  return capabilities;
}

void put_capabilities(const Capabilities& capabilities, ByteWriter& output) {
  put_count(capabilities.size(), output);
  for (const auto& [name, value] : capabilities) {
    put_string(name, output);
    put_string(value, output);
  }
}

void read_event_names(ByteReader& input, std::vector<Event>& events) {
  const std::uint32_t count = input.u32();
  const std::uint32_t attr_bytes = input.u32();
  for (std::uint32_t index = 0; index < count; ++index) {
    input.take(attr_bytes);
    const std::uint64_t id_count = input.u32();
    std::string name = read_string(input);
    input.take(id_count * sizeof(std::uint64_t));
    if (index < events.size() && !name.empty()) events[index].name = std::move(name);
  }
}

void put_event_names(const std::vector<Event>& events, ByteWriter& output) {
  put_count(events.size(), output);
  output.u32(written_attr_bytes);
  for (const Event& event : events) {
    encode_attr(event.attr, output);
    put_count(event.ids.size(), output);
    put_string(event.name, output);
    output.append(std::as_bytes(std::span(event.ids)));
  }
}

void put_pmu_features(const Metadata& metadata, std::map<unsigned, ByteWriter>& features) {
  if (!metadata.pmu_names.empty()) {
    ByteWriter& output = features[feature::pmu_mappings];
    put_count(metadata.pmu_names.size(), output);
    for (const auto& [type, name] : metadata.pmu_names) {
      output.u32(type);
      put_string(name, output);
    }
  }
  auto others = metadata.pmu_capabilities;
  if (const auto cpu = others.extract("cpu")) {
    put_capabilities(cpu.mapped(), features[feature::cpu_pmu_caps]);
  }
  if (others.empty()) return;
  ByteWriter& output = features[feature::pmu_caps];
  put_count(others.size(), output);
  for (const auto& [name, capabilities] : others) {
    put_capabilities(capabilities, output);
    put_string(name, output);
  }
}

}  // namespace

std::string read_string(ByteReader& input) { return std::string(input.padded_text(input.u32())); }

perf_event_attr decode_attr(ByteReader& input) {
  ByteReader peek = input;
  peek.u32();
  const std::uint32_t declared = peek.u32();
  if (declared != 0 && declared < PERF_ATTR_SIZE_VER0) {
    input.fail(fmt::format("an event's attr cannot be {} bytes long", declared));
  }
  const Bytes stored = input.take(declared == 0 ? PERF_ATTR_SIZE_VER0 : declared);
  perf_event_attr attr{};
  std::memcpy(&attr, stored.data(), std::min(stored.size(), sizeof(attr)));
  return attr;
}

void encode_attr(const perf_event_attr& attr, ByteWriter& output) {
  static_assert(sizeof(attr) >= written_attr_bytes);
  perf_event_attr sized = attr;
  sized.size = written_attr_bytes;
  output.append(bytes_of_value(sized).first(written_attr_bytes));
}

void decode_feature(unsigned number, ByteReader input, Metadata& metadata) {
  const Bytes content = ByteReader(input).take(input.remaining());
  metadata.stored_header.features[number].assign(content.begin(), content.end());
  // Some writers set a bit and leave its section empty.
  if (input.remaining() == 0 && number != feature::branch_stack) return;
  switch (number) {
    case feature::build_id:
      while (input.remaining() > 0) metadata.build_ids.push_back(decode_build_id(input));
      break;
    case feature::arch: metadata.arch = read_string(input); break;
    case feature::cpu_count: metadata.cpu_count = input.u32(); break;
    case feature::cpuid: metadata.cpuid = read_string(input); break;
    case feature::command_line:
      for (std::uint32_t left = input.u32(); left > 0; --left) {
        metadata.command_line.push_back(read_string(input));
      }
      break;
    case feature::event_names: read_event_names(input, metadata.events); break;
    case feature::branch_stack: metadata.branch_mode = true; break;
    case feature::pmu_mappings:
      for (std::uint32_t left = input.u32(); left > 0; --left) {
        const std::uint32_t type = input.u32();
        metadata.pmu_names[type] = read_string(input);
      }
      break;
    case feature::cpu_pmu_caps: metadata.pmu_capabilities["cpu"] = read_capabilities(input); break;
    case feature::pmu_caps:
      for (std::uint32_t left = input.u32(); left > 0; --left) {
        Capabilities capabilities = read_capabilities(input);
        metadata.pmu_capabilities[read_string(input)] = std::move(capabilities);
      }
      break;
    default: metadata.opaque_features[number].assign(content.begin(), content.end());
  }
}

std::map<unsigned, ByteWriter> encode_features(const Metadata& metadata) {
  std::map<unsigned, ByteWriter> features;
  for (const auto& [number, content] : metadata.opaque_features) features[number].append(content);
  for (const BuildIdEntry& entry : metadata.build_ids) {
    encode_build_id(entry, 0, features[feature::build_id]);
  }
  if (!metadata.arch.empty()) put_string(metadata.arch, features[feature::arch]);
  if (metadata.cpu_count != 0) {
    features[feature::cpu_count].put(std::array{metadata.cpu_count, metadata.cpu_count});
  }
  if (!metadata.cpuid.empty()) put_string(metadata.cpuid, features[feature::cpuid]);
  if (!metadata.command_line.empty()) {
    ByteWriter& output = features[feature::command_line];
    put_count(metadata.command_line.size(), output);
    for (const std::string& word : metadata.command_line) put_string(word, output);
  }
  put_event_names(metadata.events, features[feature::event_names]);
  if (metadata.branch_mode) features.try_emplace(feature::branch_stack);
  put_pmu_features(metadata, features);
  return features;
}

std::optional<ByteReader> stored_feature(const Metadata& metadata, unsigned number,
                                         std::string_view capture) {
  const auto found = metadata.stored_header.features.find(number);
  if (found == metadata.stored_header.features.end() || found->second.empty()) return std::nullopt;
  return ByteReader(found->second, capture, 0, "feature section");
}

std::vector<EventGroup> event_groups(const Metadata& metadata, std::string_view capture) {
  std::vector<EventGroup> groups;
  auto input = stored_feature(metadata, feature::groups, capture);
  if (!input) return groups;
  for (std::uint32_t left = input->u32(); left > 0; --left) {
    const EventGroup group{read_string(*input), input->u32(), input->u32()};
    if (group.size == 0 || std::uint64_t{group.leader} + group.size > metadata.events.size())
      input->fail("a group has events that the capture lacks");
    groups.push_back(group);
  }
  return groups;
}

std::optional<TimeSpan> recorded_time_span(const Metadata& metadata, std::string_view capture) {
  auto input = stored_feature(metadata, feature::sample_times, capture);
  if (!input) return std::nullopt;
  const auto span = input->read<TimeSpan>();
  if (span.last == 0 || span.last < span.first) return std::nullopt;
  return span;
}

BuildIdEntry decode_build_id(ByteReader& input) {
  const auto header = input.read<perf_event_header>();
  if (header.size < sizeof(header)) input.fail("a build id entry is shorter than its header");
  ByteReader body = input.part(header.size - sizeof(header));
  body.u32();  // the virtual machine's pid
  Bytes id = body.take(build_id_field_bytes);
  const auto length = body.read<std::uint8_t>();
  body.take(3);
  if ((header.misc & build_id_length_valid) != 0 && length < id.size()) id = id.first(length);
  return {.path = std::string(body.padded_text(body.remaining())),
          .build_id = hexadecimal_of(id),
          .in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
}

void encode_build_id(const BuildIdEntry& entry, std::uint32_t record_type, ByteWriter& output) {
  ByteWriter body;
  body.put(std::int32_t{-1});
  put_build_id(entry.build_id, body);
  put_count(std::min(entry.build_id.size() / 2, build_id_field_bytes), body);
  body.padded_text(entry.path, string_alignment);
  output.u32(record_type);
  output.u16(build_id_length_valid |
             (entry.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER));
  output.u16(static_cast<std::uint16_t>(sizeof(perf_event_header) + body.size()));
  output.append(body.bytes());
}

void put_build_id(std::string_view hexadecimal, ByteWriter& output) {
  for (std::size_t index = 0; index < build_id_field_bytes; ++index) {
    const bool has_digits = 2 * index + 1 < hexadecimal.size();
    const std::string_view digits = has_digits ? hexadecimal.substr(2 * index, 2) : "";
    output.u8(parse_number<std::uint8_t>(digits, 16).value_or(0));
  }
}

}  // namespace lbrsim::perfdata
