// A program that profiles itself through lbrsim's C interface: stitch [STITCHER]
//
// It needs no LBR, since it keeps a ring of four slots in software. A real profiler takes the same
// values from perf_event_open. It is for x86-64 Linux.

#include <inttypes.h>
#include <lbrsim/stitcher.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ring_depth = 4, call_bytes = 5 };

static lbrsim_stitcher* stitcher;
static lbrsim_error error;
static lbrsim_branch ring[ring_depth];
static unsigned calls;

static void check(lbrsim_status status) {
  if (status == LBRSIM_OK) return;
  fprintf(stderr, "stitch: %s\n", error.message);
  exit(2);
}

static void announce_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) {
    perror("stitch: /proc/self/maps");
    exit(2);
  }
  char line[4200];
  while (fgets(line, sizeof line, maps) != NULL) {
    char access[5];
    char path[4096];
    uint64_t end = 0;
    lbrsim_mapping mapping = {
        .size = sizeof mapping, .pid = (uint32_t)getpid(), .tid = (uint32_t)getpid(), .path = path};
    const int fields = sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095[^\n]",
                              &mapping.start, &end, access, &mapping.file_offset, path);
    if (fields != 5 || access[2] != 'x') continue;
    mapping.length = end - mapping.start;
    check(lbrsim_map(stitcher, &mapping, &error));
  }
  fclose(maps);
}

static void print_stack(const lbrsim_stack* stack) {
  static const char* const origins[] = {"ip", "lbr", "stitched", "inferred"};
  for (size_t number = 0; number < stack->frame_count; ++number) {
    const lbrsim_frame* frame = stack->frames[number];
    printf("%s (%s) < ", frame->symbol != NULL ? frame->symbol : "?", origins[frame->origin]);
  }
  puts(stack->is_complete ? "the start" : "...");
}

__attribute__((noinline)) static void take_sample(void) {
  lbrsim_branch newest_first[ring_depth];
  const unsigned count = calls < ring_depth ? calls : ring_depth;
  for (unsigned age = 0; age < count; ++age) newest_first[age] = ring[(calls - age) % ring_depth];
  const lbrsim_sample sample = {.size = sizeof sample,
                                .pid = (uint32_t)getpid(),
                                .tid = (uint32_t)getpid(),
                                .ip = (uintptr_t)__builtin_return_address(0) - call_bytes,
                                .branches = newest_first,
                                .branch_count = count,
                                .flags = LBRSIM_HAS_HW_IDX,
                                .hw_idx = calls % ring_depth};
  const lbrsim_stack* stack = NULL;
  check(lbrsim_stitch(stitcher, &sample, &stack, &error));
  print_stack(stack);
}

// Defines a function that does to the ring what the hardware would: its call takes the next slot,
// whatever was there, and its return gives the slot back.
#define RECORDED(name, body)                                                    \
  __attribute__((noinline)) static void name(void) {                            \
    const uintptr_t site = (uintptr_t)__builtin_return_address(0) - call_bytes; \
    ring[++calls % ring_depth] = (lbrsim_branch){site, (uintptr_t)name, 0};     \
    body;                                                                       \
    --calls;                                                                    \
  }

RECORDED(f6, take_sample())
RECORDED(f5, f6())
RECORDED(f4, take_sample(); f5())
RECORDED(f3, f4())
RECORDED(f2, f3())
RECORDED(f1, f2())

int main(int argc, char** argv) {
  const lbrsim_options options = {
      .size = sizeof options, .stitcher = argc > 1 ? argv[1] : "perf", .lbr_depth = ring_depth};
  check(lbrsim_create(&options, &stitcher, &error));
  announce_mappings();
  f1();
  lbrsim_destroy(stitcher);
  return 0;
}
