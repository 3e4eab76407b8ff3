#pragma once

#include <algorithm>
#include <string>
#include <tuple>

#include "validators/explain/account.hpp"

namespace lbrsim::validators {

/// One stack in the table, where a row is a true depth. So the calls beyond a gap end level with
/// the truth, unless they are too many.
class StackColumn {
 public:
  StackColumn(std::string title, const NamedStack& stack, bool is_marked = true)
      : title_(std::move(title)), stack_(&stack), is_marked_(is_marked) {
    const std::size_t outer = stack.outer_calls.size();
    const std::size_t true_rows = stack.grade && outer > 0 ? stack.grade->depth + 1 : 0;
    rows_ = std::max(stack.frames.size() + outer, true_rows);
    first_outer_row_ = rows_ - outer;
    for (std::size_t row = rows_; row-- > 0;) {
      if (frame(row) != nullptr && !frame(row)->exact_site) first_guessed_row_ = row;
    }
  }

  const std::string& title() const { return title_; }
  const NamedStack& stack() const { return *stack_; }
  std::size_t rows() const { return rows_; }
  /// A gap that hides no call has no row of its own.
  bool has_gap_before(std::size_t row) const {
    return row == stack_->frames.size() && row == first_outer_row_ && row < rows_;
  }

  /// Null in the gap, and past the end.
  const NamedStack::Frame* frame(std::size_t row) const {
    if (row < stack_->frames.size()) return &stack_->frames[row];
    const bool is_outer = row >= first_outer_row_ && row < rows_;
    return is_outer ? &stack_->outer_calls[row - first_outer_row_] : nullptr;
  }

  char mark(std::size_t row) const {
    const NamedStack::Frame* shown = frame(row);
    if (shown == nullptr || row == 0 || !is_marked_) return ' ';
    if (const auto& grade = stack_->grade) {
      if (row < first_outer_row_ ? row > grade->right_inner : rows_ - row > grade->right_outer)
        return '!';
    }
    return is_guess(shown->origin) || shown->origin == replay::Origin::frame_pointer ? '+' : ' ';
  }

  /// Whether the row is of another kind than the one before.
  bool changes_at(std::size_t row) const {
    const auto kind = [&](std::size_t at) {
      const NamedStack::Frame* shown = frame(at);
      return std::tuple(mark(at), shown == nullptr, at < first_outer_row_, at < rows_);
    };
    return kind(row) != kind(row - 1) || row == first_guessed_row_;
  }

 private:
  std::string title_;
  const NamedStack* stack_;
  bool is_marked_;
  std::size_t rows_ = 0;
  std::size_t first_outer_row_ = 0;
  std::size_t first_guessed_row_ = 0;
};

}  // namespace lbrsim::validators
