#include "perfdata/read/record_text.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>

#include "base/text/text.hpp"
#include "perfdata/read/record_decoder.hpp"

namespace lbrsim::perfdata {
namespace {

std::int32_t shown_id(std::uint32_t id) { return static_cast<std::int32_t>(id); }

/// As printf's %#x.
std::string bare_zero_hexadecimal(std::uint64_t value) {
  return value == 0 ? "0" : fmt::format("{:#x}", value);
}

std::string mapping_text(const Mmap& mmap, std::uint32_t type, ByteReader body) {
  const std::string place =
      fmt::format("{}/{}: [{}({}) @ {}", shown_id(mmap.pid), shown_id(mmap.tid),
                  bare_zero_hexadecimal(mmap.start), bare_zero_hexadecimal(mmap.length),
                  bare_zero_hexadecimal(mmap.file_offset));
  if (type == PERF_RECORD_MMAP) {
    return fmt::format("PERF_RECORD_MMAP {}]: {} {}", place, mmap.executable ? 'x' : 'r',
                       printable(mmap.path));
  }
  body.take(2 * sizeof(std::uint32_t) + 3 * sizeof(std::uint64_t));
  const auto device = body.read<std::array<std::uint32_t, 2>>();
  const auto inode = body.read<std::array<std::uint64_t, 2>>();
  const auto [protection, flags] = body.read<std::array<std::uint32_t, 2>>();
  return fmt::format(
      "PERF_RECORD_MMAP2 {} {}]: {}{}{}{} {}", place,
      mmap.build_id.empty()
          ? fmt::format("{:02x}:{:02x} {} {}", device[0], device[1], inode[0], inode[1])
          : "<" + mmap.build_id + ">",
      (protection & PROT_READ) != 0 ? 'r' : '-', (protection & PROT_WRITE) != 0 ? 'w' : '-',
      (protection & PROT_EXEC) != 0 ? 'x' : '-', (flags & MAP_SHARED) != 0 ? 's' : 'p',
      printable(mmap.path));
}

}  // namespace

std::string record_text(const Record& record, Bytes stored) {
  ByteReader input(stored, "the capture", 0, "record");
  const std::uint32_t type = input.read<perf_event_header>().type;
  if (const auto* mmap = std::get_if<Mmap>(&record)) return mapping_text(*mmap, type, input);
  if (const auto* comm = std::get_if<Comm>(&record)) {
    return fmt::format("PERF_RECORD_COMM{}: {}:{}/{}", comm->from_exec ? " exec" : "",
                       printable(comm->name), shown_id(comm->pid), shown_id(comm->tid));
  }
  const auto [pid, parent_pid, tid, parent_tid] = input.read<std::array<std::int32_t, 4>>();
  return fmt::format("PERF_RECORD_{}({}:{}):({}:{})", type == PERF_RECORD_FORK ? "FORK" : "EXIT",
                     pid, tid, parent_pid, parent_tid);
}

Stamp running_thread_of(const Record& record, Bytes stored, const Event& event) {
  Stamp stamp = stamp_of(record);
  if (event.attr.sample_id_all == 0 || !event.samples(PERF_SAMPLE_TID)) return stamp;
  // The ids are the first of the trailer's words.
  ByteReader input(stored, "the capture", 0, "record");
  input.take(stored.size() - trailer_bytes(event));
  stamp.pid = input.u32();
  stamp.tid = input.u32();
  return stamp;
}

}  // namespace lbrsim::perfdata
