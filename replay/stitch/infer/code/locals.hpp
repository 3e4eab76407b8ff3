#pragma once

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// The places in each function's frame whose addresses it takes, in bytes below the frame's top.
class Locals {
 public:
  explicit Locals(CodeFacts& code) : code_(&code) {}

  /// Sorted.
  std::span<const std::int32_t> of(ProcedureId procedure) { return frame_of(procedure).all; }
  /// Those that are taken just before that call, and so are likely to be its arguments.
  std::span<const std::int32_t> passed_at(LocationId site);

 private:
  struct Frame {
    std::vector<std::int32_t> all;
    absl::flat_hash_map<LocationId, std::vector<std::int32_t>> passed;
  };

  Frame read(ProcedureId procedure);
  const Frame& frame_of(ProcedureId procedure);

  CodeFacts* code_;
  absl::node_hash_map<ProcedureId, Frame> frames_;
};

}  // namespace lbrsim::replay::infer
