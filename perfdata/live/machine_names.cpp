#include "perfdata/live/machine_names.hpp"

#include "base/files/bytes.hpp"
#include "perfdata/format/layout.hpp"

namespace lbrsim::perfdata {
namespace {

std::string name_in(const Metadata& metadata, unsigned number) {
  const auto found = metadata.opaque_features.find(number);
  if (found == metadata.opaque_features.end()) return "";
  ByteReader input(found->second, "the capture", 0, "machine's description");
  return std::string(input.padded_text(input.u32()));
}

void store_name(const std::string& name, unsigned number, Metadata& metadata) {
  constexpr std::size_t field_multiple = 64;
  if (name.empty()) return;
  ByteWriter content;
  content.u32(static_cast<std::uint32_t>(round_up(name.size() + 1, field_multiple)));
  content.padded_text(name, field_multiple);
  metadata.opaque_features[number].assign(content.bytes().begin(), content.bytes().end());
}

}  // namespace

MachineNames MachineNames::of(const Metadata& metadata) {
  return {name_in(metadata, feature::processor_name), name_in(metadata, feature::kernel_release)};
}

void MachineNames::store_in(Metadata& metadata) const {
  store_name(processor, feature::processor_name, metadata);
  store_name(kernel_release, feature::kernel_release, metadata);
}

}  // namespace lbrsim::perfdata
