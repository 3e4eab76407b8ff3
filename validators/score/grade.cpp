#include "validators/score/grade.hpp"

#include "binary/code/return_address.hpp"

namespace lbrsim::validators {
namespace {

/// Compares the frames of an answer with the true ones.
class FrameJudge {
 public:
  explicit FrameJudge(replay::Locations& locations) : locations_(&locations) {}

  bool is_right(const replay::Frame& given, const replay::Frame& truth) {
    return given.address == truth.address || returns_from(given, truth) ||
           (!given.exact_site && shares_function(given, truth));
  }

  bool shares_function(const replay::Frame& given, const replay::Frame& truth) {
    if (given.address == truth.address || locations_->describe(given.location).function ==
                                              locations_->describe(truth.location).function) {
      return true;
    }
    const binary::Module* module = (*locations_)[truth.location].module;
    if (module == nullptr || module != (*locations_)[given.location].module ||
        has_known_function(given.location) || has_known_function(truth.location)) {
      return false;
    }
    is_undecided_ = true;
    return true;
  }

  bool is_undecided() const { return is_undecided_; }

 private:
  bool returns_from(const replay::Frame& given, const replay::Frame& truth) {
    if (!(*locations_)[given.location].is_return_address) return false;
    const unsigned length = locations_->instruction_length(truth.location);
    return binary::is_return_address(
        given.address, truth.address,
        length != 0 ? binary::CallLength::exactly(length) : binary::usual_call_length);
  }

  bool has_known_function(replay::LocationId location) {
    if (locations_->function_at(location).has_symbol) return true;
    const auto address = locations_->describe(location).link_address;
    const binary::UnwindTable* table = (*locations_)[location].module->unwind_table();
    return address && table != nullptr && table->function_at(*address);
  }

  replay::Locations* locations_;
  bool is_undecided_ = false;
};

}  // namespace

Grade judge(const replay::CallStack& answer, bool claims_complete, const replay::CallStack& truth,
            replay::Locations& locations) {
  const auto inner = answer.calls();
  const std::span outer(answer.outer_calls);
  const auto true_calls = truth.calls();
  Grade grade{.depth = true_calls.size(),
              .inner = inner.size(),
              .outer = outer.size(),
              .claims_complete = claims_complete};
  FrameJudge frames(locations);
  if (answer.user_frames().empty()) {
    grade.leaf = Grade::Leaf::absent;
  } else if (!frames.shares_function(answer.user_frames().front(), truth.frames.front())) {
    grade.leaf = Grade::Leaf::wrong;
  }

  std::size_t& from_leaf = grade.right_inner;
  for (; from_leaf < inner.size() && from_leaf < grade.depth &&
         frames.is_right(inner[from_leaf], true_calls[from_leaf]);
       ++from_leaf) {
    if (inner[from_leaf].exact_site) ++grade.right_sites;
  }
  // A true call answers for one claim only, so the two sides cannot overlap.
  std::size_t& from_root = grade.right_outer;
  while (from_root < outer.size() && from_leaf + from_root < grade.depth &&
         frames.is_right(outer[outer.size() - 1 - from_root],
                         true_calls[grade.depth - 1 - from_root])) {
    ++from_root;
  }
  grade.is_wrong_in_lbr =
      from_leaf < inner.size() && inner[from_leaf].origin == replay::Origin::lbr;
  grade.is_undecided = frames.is_undecided();
  return grade;
}

}  // namespace lbrsim::validators
