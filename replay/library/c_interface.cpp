#include <lbrsim/stitcher.h>

#include <algorithm>
#include <lbrsim/stitcher.hpp>
#include <stdexcept>
#include <string_view>

#include "base/text/text.hpp"

struct lbrsim_stitcher {  // NOLINT(readability-identifier-naming)
  lbrsim::SampleStitcher stitcher;
  std::string warnings;
};

namespace {

lbrsim_status fail_with(lbrsim_status status, std::string_view message, lbrsim_error* error) {
  if (error == nullptr) return status;
  std::size_t length = std::min(message.size(), sizeof error->message - 1);
  // A cut must not fall inside a character.
  while (length > 0 && length < message.size() && lbrsim::continues_character(message[length]))
    --length;
  error->message[message.copy(error->message, length)] = '\0';
  return status;
}

/// Turns whatever `action` throws into a status.
template <typename Action>
lbrsim_status guarded(lbrsim_error* error, Action action) noexcept {
  try {
    action();
    return LBRSIM_OK;
  } catch (const std::invalid_argument& failure) {
    return fail_with(LBRSIM_INVALID_ARGUMENT, failure.what(), error);
  } catch (const std::bad_alloc&) {
    return fail_with(LBRSIM_OUT_OF_MEMORY, "out of memory", error);
  } catch (const std::exception& failure) {
    return fail_with(LBRSIM_FAILED, failure.what(), error);
  } catch (...) {
    return fail_with(LBRSIM_FAILED, "an unknown exception", error);
  }
}

template <typename Pointee>
Pointee& required(Pointee* pointer, const char* name) {
  if (pointer == nullptr) throw std::invalid_argument(std::string(name) + " is null");
  return *pointer;
}

lbrsim::SampleStitcher& behind(lbrsim_stitcher* handle) {
  return required(handle, "stitcher").stitcher;
}

}  // namespace

const char* lbrsim_version() { return LBRSIM_VERSION; }

lbrsim_status lbrsim_create(const lbrsim_options* options, lbrsim_stitcher** stitcher,
                            lbrsim_error* error) {
  return guarded(error, [&] {
    required(stitcher, "stitcher") = nullptr;
    *stitcher = new lbrsim_stitcher{options == nullptr ? lbrsim::SampleStitcher()
                                                       : lbrsim::SampleStitcher(*options)};
  });
}

void lbrsim_destroy(lbrsim_stitcher* stitcher) { delete stitcher; }

lbrsim_status lbrsim_map(lbrsim_stitcher* stitcher, const lbrsim_mapping* mapping,
                         lbrsim_error* error) {
  return guarded(error, [&] { behind(stitcher).map(required(mapping, "mapping")); });
}

lbrsim_status lbrsim_fork(lbrsim_stitcher* stitcher, uint32_t parent_pid, uint32_t parent_tid,
                          uint32_t pid, uint32_t tid, lbrsim_error* error) {
  return guarded(error, [&] { behind(stitcher).fork(parent_pid, parent_tid, pid, tid); });
}

lbrsim_status lbrsim_exec(lbrsim_stitcher* stitcher, uint32_t pid, lbrsim_error* error) {
  return guarded(error, [&] { behind(stitcher).exec(pid); });
}

lbrsim_status lbrsim_exit_thread(lbrsim_stitcher* stitcher, uint32_t pid, uint32_t tid,
                                 lbrsim_error* error) {
  return guarded(error, [&] { behind(stitcher).exit_thread(pid, tid); });
}

lbrsim_status lbrsim_exit_process(lbrsim_stitcher* stitcher, uint32_t pid, lbrsim_error* error) {
  return guarded(error, [&] { behind(stitcher).exit_process(pid); });
}

lbrsim_status lbrsim_stitch(lbrsim_stitcher* stitcher, const lbrsim_sample* sample,
                            const lbrsim_stack** stack, lbrsim_error* error) {
  return guarded(error, [&] {
    required(stack, "stack") = nullptr;
    *stack = &behind(stitcher).stitch(required(sample, "sample"));
  });
}

lbrsim_status lbrsim_warnings(lbrsim_stitcher* stitcher, const char** text, lbrsim_error* error) {
  return guarded(error, [&] {
    required(text, "text") = nullptr;
    std::string warnings = behind(stitcher).warnings();
    stitcher->warnings = std::move(warnings);
    *text = stitcher->warnings.c_str();
  });
}
