#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <string>

#include "base/files/line_reader.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

/// Reads the branches that `perf script --itrace=cr` or `--itrace=b` prints. Samples of other
/// events are passed over, and perf's trace errors become gaps.
class TextDecoder {
 public:
  explicit TextDecoder(LineReader lines) : lines_(std::move(lines)) {}

  /// Throws an InputError for a branch that cannot be read, and if there is none at all.
  void run(const TraceListener& listener);

  /// Without `-F +flags`, calls are told from returns by where they lead.
  bool has_guessed_kinds() const { return has_guessed_kinds_; }

 private:
  void read_thread(std::string_view header);
  static void read_error(std::string_view line, const TraceListener& listener);
  TracedBranch read_branch(std::string_view text);
  TracePoint read_point(std::string_view text);
  TracePlace read_place(std::string_view text);
  BranchType guess_type(const TracedBranch& branch);
  std::string_view keep(std::string_view text);

  LineReader lines_;
  TracedThread thread_;
  absl::node_hash_set<std::string> names_;
  absl::node_hash_map<std::string, TracePlace> places_;  // by their text
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, std::uint32_t> functions_;
  absl::flat_hash_set<Address> call_sites_;
  bool has_guessed_kinds_ = false;
};

}  // namespace lbrsim::replay
