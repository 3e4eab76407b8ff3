#include "sim/emulator/tool/mappings.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

#include "sim/emulator/tool/process.hpp"

namespace lbrsim::sim::tool {
namespace {

std::vector<const NSegment*> segments_of_kind(SegKind kind) {
  std::vector<Addr> starts(1);
  int count = 0;
  // Making room can add a segment.
  while ((count =
              VG_(am_get_segment_starts)(kind, starts.data(), static_cast<int>(starts.size()))) < 0)
    starts.resize(static_cast<std::size_t>(-count) + 1);
  std::vector<const NSegment*> segments(static_cast<std::size_t>(count));
  std::ranges::transform(std::span(starts).first(segments.size()), segments.begin(),
                         VG_(am_find_nsegment));
  return segments;
}

}  // namespace

void announce_code(Addr start, SizeT length) {
  for (const Addr end = start + (length + page_bytes - 1) / page_bytes * page_bytes; start < end;) {
    const NSegment* segment = VG_(am_find_nsegment)(start);
    if (segment == nullptr) return;
    const Addr stop = std::min(end, segment->end + 1);
    const char* path = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : nullptr;
    const std::uint64_t offset =
        path == nullptr ? start
                        : static_cast<std::uint64_t>(segment->offset) + start - segment->start;
    if (segment->hasX != False) {
      process->send_tally(MessageKind::tally);
      process->sender.send(MessageKind::mapping, thread_in(VG_(get_running_tid)()).id(),
                           payload_of(MappingMessage{start, stop - start, offset}),
                           payload_of_text(path == nullptr ? "//anon" : path));
    }
    start = stop;
  }
}

void announce_unmapping(Addr start, SizeT length) {
  // Free space has no segment to skip by, but a library is unmapped whole.
  for (const NSegment* segment = VG_(am_find_nsegment)(start);
       segment != nullptr && segment->start < start + length;
       segment = VG_(am_find_nsegment)(segment->end + 1)) {
    if (segment->hasX == False) continue;
    process->sender.send(MessageKind::unmapping, running_thread->id(),
                         payload_of(MappingMessage{start, length}));
    return;
  }
}

// One page of the tool counts as the program's too.
void announce_first_code() {
  for (const NSegment* segment : segments_of_kind(SkFileC)) {
    const char* path = VG_(am_get_filename)(segment);
    if (path != nullptr && path != process->tool_path)
      announce_code(segment->start, segment->end + 1 - segment->start);
  }
}

void ask_for_huge_pages() {
  constexpr std::size_t blocks_between_asking = 4096;
  constexpr std::uint64_t least_bytes = 4U << 20U;
  static std::size_t blocks = 0;
  if (++blocks % blocks_between_asking != 0) return;
  for (const NSegment* segment : segments_of_kind(SkAnonV)) {
    if (segment->end - segment->start >= least_bytes - 1)
      ::syscall(SYS_madvise, segment->start, segment->end + 1 - segment->start, MADV_HUGEPAGE);
  }
}

}  // namespace lbrsim::sim::tool
