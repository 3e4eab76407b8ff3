// Gives the C interface two samples of a ring of two slots. The second has lost the outermost call.

#include <inttypes.h>
#include <lbrsim/stitcher.h>
#include <stdio.h>
#include <stdlib.h>

static lbrsim_error error;

static void check(lbrsim_status status) {
  if (status == LBRSIM_OK) return;
  puts(error.message);
  exit(1);
}

int main(void) {
  static const lbrsim_branch calls[] = {
      {0x1300, 0x1400, 0}, {0x1200, 0x1300, 0}, {0x1100, 0x1200, 0}};
  const lbrsim_options options = {.size = sizeof options, .stitcher = "perf", .lbr_depth = 2};
  const lbrsim_mapping mapping = {
      .size = sizeof mapping, .pid = 7, .tid = 7, .start = 0x1000, .length = 0x1000, .path = "app"};
  lbrsim_sample sample = {.size = sizeof sample,
                          .pid = 8,
                          .tid = 8,
                          .ip = 0x1310,
                          .branches = &calls[1],
                          .branch_count = 2,
                          .flags = LBRSIM_HAS_HW_IDX,
                          .hw_idx = 0};
  lbrsim_stitcher* stitcher = NULL;
  const lbrsim_stack* stack = NULL;
  const char* warnings = NULL;

  check(lbrsim_create(&options, &stitcher, &error));
  check(lbrsim_exec(stitcher, 7, &error));
  check(lbrsim_map(stitcher, &mapping, &error));
  check(lbrsim_fork(stitcher, 7, 7, 8, 8, &error));
  check(lbrsim_stitch(stitcher, &sample, &stack, &error));
  sample.ip = 0x1410;
  sample.branches = calls;
  sample.hw_idx = 1;
  check(lbrsim_stitch(stitcher, &sample, &stack, &error));
  for (size_t number = 0; number < stack->frame_count; ++number) {
    const lbrsim_frame* frame = stack->frames[number];
    printf("%s+%" PRIx64 "%s ", frame->path, frame->file_offset,
           frame->origin == LBRSIM_ORIGIN_STITCHED ? " (stitched)" : "");
  }
  printf("from lbrsim %s\n", lbrsim_version());
  check(lbrsim_warnings(stitcher, &warnings, &error));
  check(lbrsim_exit_thread(stitcher, 8, 8, &error));
  check(lbrsim_exit_process(stitcher, 7, &error));
  lbrsim_destroy(stitcher);
  return 0;
}
