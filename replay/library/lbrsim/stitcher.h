// Recovers the call stacks that the Last Branch Record has lost, one sample at a time.
//
// Tell a stitcher of mappings, forks, execs and exits, and give it samples, all in time order. It
// answers from the past alone. Stitchers share nothing, but each is for one thread at a time.
//
// A struct that you fill in starts with its `size`. Set that to its sizeof, and zero whatever you
// do not use: fields are only ever added at the end, and zero is their default.

#ifndef LBRSIM_STITCHER_H
#define LBRSIM_STITCHER_H

// NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum lbrsim_status {
  LBRSIM_OK = 0,
  /// The call did nothing.
  LBRSIM_INVALID_ARGUMENT = 1,
  /// After these two, the stitcher can only be destroyed.
  LBRSIM_OUT_OF_MEMORY = 2,
  LBRSIM_FAILED = 3
} lbrsim_status;

/// The last argument of each function that can fail. It may be null, and is written only then.
typedef struct lbrsim_error {
  /// UTF-8, ended by a zero.
  char message[256];
} lbrsim_error;

/// The bit of lbrsim_options' `flags`. With it, a stack may have `outer_frames`, and a frame may
/// have `is_site_guessed`. Without it, a stack ends before the first of these.
#define LBRSIM_ALLOW_GAPS 1U

typedef struct lbrsim_options {
  size_t size;
  /// "none", "perf", "safe" or "best". Null means "safe".
  const char* stitcher;
  /// The slots of the ring, as in /sys/bus/event_source/devices/cpu/caps/branches; 0 if unknown.
  /// "perf" needs it, and the others cannot use `hw_idx` without it.
  uint32_t lbr_depth;
  /// Keeps only so many of the innermost frames; 0 keeps all. A longer stack loses all its
  /// `outer_frames`.
  uint32_t max_frames;
  /// Stands for the root of the sampled machine's file system. Null means this machine.
  const char* symfs;
  /// perf's build-id cache. Null means `.debug` in `symfs`, or else in the home folder.
  const char* build_id_cache;
  uint64_t flags;
  /// For "best" alone: it claims frames only while all are right with this chance, which is above 0
  /// and at most 1. 0 means its default.
  double min_confidence;
} lbrsim_options;

/// Executable memory in user space, as in PERF_RECORD_MMAP2. It replaces whatever it overlaps.
typedef struct lbrsim_mapping {
  size_t size;
  uint32_t pid;
  /// The thread that mapped it; `pid` if unknown.
  uint32_t tid;
  uint64_t start;
  uint64_t length;
  uint64_t file_offset;
  /// The file; "[vdso]"; or "//anon" for generated code, whose names are in /tmp/perf-PID.map.
  const char* path;
  /// Optional. With one, a file of another build is never used.
  const uint8_t* build_id;
  size_t build_id_size;
} lbrsim_mapping;

/// Laid out as the kernel's perf_branch_entry, and never to grow.
typedef struct lbrsim_branch {
  uint64_t from;
  uint64_t to;
  uint64_t flags;
} lbrsim_branch;

/// The bits of lbrsim_sample's `flags`.
#define LBRSIM_HAS_HW_IDX 1U
#define LBRSIM_HAS_SP 2U
#define LBRSIM_HAS_INTERRUPTED_IP 4U
/// It has only its `frame_chain`. That is not the same as a ring that is empty.
#define LBRSIM_HAS_NO_RING 8U
/// Its `stack` is from a second, slow event, which copies whole stacks for the stitcher to learn.
#define LBRSIM_IS_ANCHOR 16U

/// A sample with PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_USER, with a frame-pointer
/// chain, with both, or with a copy of the stack.
typedef struct lbrsim_sample {
  size_t size;
  uint32_t pid;
  uint32_t tid;
  /// In user space. For a sample in the kernel, it is where the thread entered the kernel.
  uint64_t ip;
  /// The ring, newest first.
  const lbrsim_branch* branches;
  size_t branch_count;
  /// Says which of the following are given.
  uint64_t flags;
  uint64_t hw_idx;
  /// The user-space stack pointer.
  uint64_t sp;
  /// For a sample in user space with PERF_RECORD_MISC_EXACT_IP: where the interrupt found the
  /// thread, which is the first user address of its callchain.
  uint64_t interrupted_ip;
  /// Optional: the return addresses that follow the first user address of its callchain, innermost
  /// first. They may be junk; "safe" and "best" use what fits the ring and the code.
  const uint64_t* frame_chain;
  size_t frame_chain_count;
  /// For a sample without a ring or a chain: PERF_SAMPLE_REGS_USER, with a value for each bit of
  /// the mask, and the valid part of PERF_SAMPLE_STACK_USER. The copy is unwound. It needs the ip
  /// and the stack pointer, and in some code the registers that a callee keeps.
  uint64_t register_mask;
  const uint64_t* registers;
  const void* stack;
  size_t stack_size;
} lbrsim_sample;

typedef enum lbrsim_origin {
  /// The sampled instruction.
  LBRSIM_ORIGIN_IP = 0,
  /// A call in this sample's ring.
  LBRSIM_ORIGIN_LBR = 1,
  /// A call from an earlier sample's ring.
  LBRSIM_ORIGIN_STITCHED = 2,
  /// A call concluded from other evidence.
  LBRSIM_ORIGIN_INFERRED = 3,
  /// A call from this sample's `stack`, and one from its `frame_chain`.
  LBRSIM_ORIGIN_UNWOUND = 4,
  LBRSIM_ORIGIN_FRAME_POINTER = 5
} lbrsim_origin;

/// Its strings last as long as the stitcher, and equal ones are one pointer.
typedef struct lbrsim_frame {
  /// The sampled ip, or the address of a call instruction, unless `is_return_address` is set.
  uint64_t address;
  /// The mapped file, or null if nothing is mapped there.
  const char* path;
  /// Where `address` is in that file. For generated code, or without a file, it is `address`.
  uint64_t file_offset;
  /// The function's demangled name in UTF-8, or null.
  const char* symbol;
  /// For an inferred frame, the chance that it is right, and so are all between it and its end
  /// of the stack; otherwise 0.
  double confidence;
  /// An lbrsim_origin.
  uint32_t origin;
  /// Read it only with LBRSIM_ALLOW_GAPS. 1 if just the function is claimed: `address` and
  /// `file_offset` are then a guess among its calls, and must not be turned into a source line.
  uint32_t is_site_guessed;
  /// 1 if `address` is the one after the call, since the code to find its start is not at hand, or
  /// the chain was not checked. Only a `frame_chain` or a `stack` can lead to that.
  uint32_t is_return_address;
} lbrsim_frame;

typedef struct lbrsim_stack {
  /// Innermost first, starting with the ip. They are pointers so that a frame can grow.
  const lbrsim_frame* const* frames;
  size_t frame_count;
  /// 1 if the last frame is where the process or the thread started; 0 if the stack may be cut.
  uint32_t is_complete;
  /// Read them only with LBRSIM_ALLOW_GAPS. The calls that lead to the root, innermost first. If
  /// there are any, a gap of unknown length, perhaps empty, lies between them and `frames`, and
  /// `is_complete` is 0.
  const lbrsim_frame* const* outer_frames;
  size_t outer_frame_count;
} lbrsim_stack;

typedef struct lbrsim_stitcher lbrsim_stitcher;

/// As "1.2.3".
const char* lbrsim_version(void);

/// Null `options` are the defaults. On failure `*stitcher` is null.
lbrsim_status lbrsim_create(const lbrsim_options* options, lbrsim_stitcher** stitcher,
                            lbrsim_error* error);
/// Accepts null.
void lbrsim_destroy(lbrsim_stitcher* stitcher);

lbrsim_status lbrsim_map(lbrsim_stitcher* stitcher, const lbrsim_mapping* mapping,
                         lbrsim_error* error);
/// A new thread if `pid` is `parent_pid`; otherwise a new process, with its parent's mappings.
lbrsim_status lbrsim_fork(lbrsim_stitcher* stitcher, uint32_t parent_pid, uint32_t parent_tid,
                          uint32_t pid, uint32_t tid, lbrsim_error* error);
/// Drops the process's mappings.
lbrsim_status lbrsim_exec(lbrsim_stitcher* stitcher, uint32_t pid, lbrsim_error* error);
/// Late samples of the thread are still understood. A process ends with its last thread.
lbrsim_status lbrsim_exit_thread(lbrsim_stitcher* stitcher, uint32_t pid, uint32_t tid,
                                 lbrsim_error* error);
/// Ends every thread of the process, and drops its mappings at once.
lbrsim_status lbrsim_exit_process(lbrsim_stitcher* stitcher, uint32_t pid, lbrsim_error* error);

/// `*stack` lasts until this stitcher's next sample, and is null on failure.
lbrsim_status lbrsim_stitch(lbrsim_stitcher* stitcher, const lbrsim_sample* sample,
                            const lbrsim_stack** stack, lbrsim_error* error);

/// What has kept the stitcher from doing its best, such as a missing binary: one line each, and
/// empty if nothing has. `*text` lasts until the next call of this function.
lbrsim_status lbrsim_warnings(lbrsim_stitcher* stitcher, const char** text, lbrsim_error* error);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming)

#endif
