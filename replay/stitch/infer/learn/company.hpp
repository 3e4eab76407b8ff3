#pragma once

#include "replay/stitch/infer/learn/evidence.hpp"
#include "replay/stitch/infer/parameters.hpp"

namespace lbrsim::replay::infer {

/// How much likelier a function is to run for the company that it keeps. Its neighbours in the
/// binary are from the same source file, and those in a table are methods of the same class.
class Company {
 public:
  Company(CodeFacts& code, const Evidence& evidence, const Parameters& parameters);

  /// 1 for a function far from all that were seen.
  double lift_of(ProcedureId procedure) const;

 private:
  CodeFacts* code_;
  const Parameters* parameters_;
  /// The nodes that were seen, in their binary's order.
  absl::flat_hash_map<CodeFacts::Binary*, std::vector<const binary::CallGraph::Node*>> seen_;
  /// By table: its methods that were seen. One that several tables hold is shared among them.
  absl::flat_hash_map<std::pair<CodeFacts::Binary*, std::uint32_t>, double> tables_;
};

}  // namespace lbrsim::replay::infer
