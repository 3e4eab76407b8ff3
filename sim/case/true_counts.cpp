#include "sim/case/true_counts.hpp"

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::string_view counts_magic = "LBRCOUNT";
constexpr std::uint32_t counts_version = 1;

void put_place(const TrueCounts::Place& place, ByteWriter& output) {
  output.u32(place.file);
  output.u64(place.offset);
}

TrueCounts::Place read_place(const TrueCounts& counts, ByteReader& input) {
  const TrueCounts::Place place{input.u32(), input.u64()};
  if (place.file >= counts.files.size()) input.fail("a place is in a file that is not listed");
  return place;
}

perfdata::BranchType read_branch_type(ByteReader& input) {
  const auto type = input.read<perfdata::BranchType>();
  if (type >= perfdata::BranchType::extended) input.fail("a branch has an unknown type");
  return type;
}

}  // namespace

bool TrueCounts::covers(std::uint32_t pid, std::uint64_t time) const {
  return std::ranges::none_of(uncounted, [&](const Uncounted& process) {
    return process.pid == pid && process.since <= time && time < process.until;
  });
}

std::optional<TrueCounts> TrueCounts::load(const std::string& folder) {
  const std::string path = folder + "/" + case_file::counts;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return std::nullopt;
  return decode(InputFile(path).read_whole(), path);
}

TrueCounts TrueCounts::decode(Bytes content, std::string_view name) {
  ByteReader input(content, name, 0, "file of branch counts");
  if (input.padded_text(std::min(input.remaining(), counts_magic.size())) != counts_magic)
    throw InputError::in_file(name, "is not a file of branch counts");
  if (const std::uint32_t found = input.u32(); found != counts_version)
    throw InputError::in_file(name, unknown_format_cause(found, counts_version));
  TrueCounts counts;
  for (std::uint64_t left = input.u64(); left > 0; --left) {
    const std::uint32_t pid = input.u32();
    counts.files.push_back({std::string(text_of(input.take(input.u32()))), pid});
  }
  for (std::uint64_t left = input.u64(); left > 0; --left) {
    const Branch branch{read_place(counts, input), read_place(counts, input),
                        read_branch_type(input)};
    counts.branches.emplace_hint(counts.branches.end(), branch, input.u64());
  }
  for (std::uint64_t left = input.u64(); left > 0; --left) {
    const Run run{read_place(counts, input), read_place(counts, input),
                  input.read<std::uint8_t>() != 0};
    counts.runs.emplace_hint(counts.runs.end(), run, input.u64());
  }
  for (std::uint64_t left = input.u64(); left > 0; --left)
    counts.uncounted.push_back({input.u32(), input.u64(), input.u64()});
  if (input.remaining() > 0) input.fail("it goes on after its last list");
  return counts;
}

ByteWriter TrueCounts::encode() const {
  ByteWriter output;
  output.append(bytes_of(counts_magic));
  output.u32(counts_version);
  output.u64(files.size() - 1);
  for (const File& file : std::span(files).subspan(1)) {
    output.u32(file.pid);
    output.u32(static_cast<std::uint32_t>(file.path.size()));
    output.append(bytes_of(file.path));
  }
  output.u64(branches.size());
  for (const auto& [branch, count] : branches) {
    put_place(branch.from, output);
    put_place(branch.to, output);
    output.put(branch.type);
    output.u64(count);
  }
  output.u64(runs.size());
  for (const auto& [run, count] : runs) {
    put_place(run.first, output);
    put_place(run.last, output);
    output.u8(run.follows_return ? 1 : 0);
    output.u64(count);
  }
  output.u64(uncounted.size());
  for (const Uncounted& process : uncounted) {
    output.u32(process.pid);
    output.u64(process.since);
    output.u64(process.until);
  }
  return output;
}

}  // namespace lbrsim::sim
