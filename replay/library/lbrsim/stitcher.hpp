#pragma once

#include <lbrsim/stitcher.h>

#include <cstdint>
#include <memory>
#include <string>

namespace lbrsim {

/// The stitcher of <lbrsim/stitcher.h>, which documents each call and struct. A bad argument throws
/// std::invalid_argument and changes nothing. One that has been moved from can only be destroyed or
/// assigned to.
class SampleStitcher {
 public:
  SampleStitcher();
  explicit SampleStitcher(const lbrsim_options& options);
  SampleStitcher(SampleStitcher&& other) noexcept;
  SampleStitcher& operator=(SampleStitcher&& other) noexcept;
  ~SampleStitcher();

  void map(const lbrsim_mapping& mapping);
  void fork(std::uint32_t parent_pid, std::uint32_t parent_tid, std::uint32_t pid,
            std::uint32_t tid);
  void exec(std::uint32_t pid);
  void exit_thread(std::uint32_t pid, std::uint32_t tid);
  void exit_process(std::uint32_t pid);

  /// The result lasts until the next sample.
  const lbrsim_stack& stitch(const lbrsim_sample& sample);
  std::string warnings();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lbrsim
