#include <algorithm>
#include <optional>
#include <span>

#include "replay/trace/stack/suspended_stacks.hpp"

namespace lbrsim::replay {
namespace {

/// A trace has no stack pointer, so some branches leave more than one stack possible. All of them
/// are followed until the returns tell them apart, and only the calls that they share are given.
class TrackingStack final : public ThreadStack {
 public:
  void follow(const TraceEvent& event) override {
    switch (event.kind) {
      case TraceEvent::Kind::branch: follow(event.branch); break;
      case TraceEvent::Kind::gap: start_gap(); break;
      case TraceEvent::Kind::exec:
        start_gap();
        before_gap_.reset();
        outer_stacks_.clear();
        break;
      default: break;
    }
  }

  std::unique_ptr<ThreadStack> inherited() const override {
    auto child = std::make_unique<TrackingStack>();
    child->possible_ = possible_;
    child->suspended_ = suspended_;
    child->left_at_ = left_at_;
    // A child goes its own way, so the stack that its parent had before a gap says nothing of it.
    child->outer_stacks_ = outer_stacks_;
    child->is_new_child_ = true;
    return child;
  }

  std::size_t depth() const override { return possible_.front().depth(); }

  void copy_calls(const TracePoint& ip, std::size_t limit,
                  std::vector<OpenCall>& calls) const override {
    calls.clear();
    if (ip.place->is_between_stacks) return;
    const std::vector<Frames::Entry>& entries = possible_.front().entries();
    for (std::size_t age = 1; age <= entries.size() && calls.size() < limit; ++age) {
      const Frames::Entry& entry = entries[entries.size() - age];
      const auto differs = [&](const Frames& other) {
        const auto& others = other.entries();
        return age > others.size() ||
               others[others.size() - age].site.address != entry.site.address;
      };
      if (std::ranges::any_of(std::span(possible_).subspan(1), differs)) break;
      if (entry.is_call()) calls.push_back(entry);
    }
  }

 private:
  using Kind = Frames::Kind;

  /// The one stack that a function has been seen to run on.
  struct OuterStack {
    std::size_t size = 0;
    std::uint64_t hash = 0;
    bool is_only = true;
  };

  void follow(const TracedBranch& branch) {
    if (branch.begins()) {
      come_back(branch.to);
    } else {
      infer_unseen_jump(branch.from);
      if (branch.ends()) {
        left_at_ = {branch.from, branch.length};
      } else if (branch.is_call()) {
        call(branch);
      } else if (branch.is_return()) {
        return_from(branch);
      } else if (branch.type == BranchType::indirect_jump &&
                 !branch.from.shares_function_with(branch.to)) {
        jump(branch);
      }
    }
    position_ = branch.to;
  }

  void call(const TracedBranch& branch) {
    // A child of `clone` has a stack of its own, which shows at its first call.
    if (std::exchange(is_new_child_, false) && branch.from.place->is_root) possible_.assign(1, {});
    const TracePlace& callee = *branch.to.place;
    // A call to the next instruction only reads the instruction pointer.
    if (branch.to.address ==
            branch.from.address + (branch.length != 0 ? branch.length : direct_call_bytes) &&
        !callee.starts_function)
      return;
    note_outer_stack(branch.from);
    const OpenCall call{branch.from, branch.length};
    const bool is_inner = branch.to.shares_function_with(branch.from) && !callee.starts_function;
    for (Frames& frames : possible_) {
      if (callee.role == StackRole::sets_jump_buffer) frames.push(call, Kind::jump_buffer);
      frames.push(call, is_inner ? Kind::inner_call : Kind::call,
                  callee.role == StackRole::unwinds);
    }
  }

  void return_from(const TracedBranch& branch) {
    const Address target = branch.to.address;
    const bool switches = branch.from.place->role == StackRole::switches;
    if (switches && resume(target)) return;
    const auto pop_matching = [&](Frames& frames) {
      // A retpoline has overwritten its own return address, or stepped over it.
      if (const auto* top = frames.innermost();
          top != nullptr && top->kind == Kind::inner_call && !top->returns_to(target))
        frames.pop();
      const Frames::Entry* top = frames.innermost();
      if (top == nullptr) return !switches;
      if (top->kind == Kind::signal) return handler_has_returned_ = !switches;
      if (!top->returns_to(target)) return false;
      frames.pop();
      return true;
    };
    const bool is_past_known = possible_.front().innermost() == nullptr;
    if (keep_possible(pop_matching)) {
      if (is_past_known) recover(branch.to);
      return;
    }
    if (!switches && branch.to.place->starts_function) return;  // a tail call by other means
    if (keep_possible([&](Frames& frames) { return frames.return_past_frames(target); })) return;
    if (switches || !unwind(branch.to, true)) switch_stack(target);
  }

  void jump(const TracedBranch& branch) {
    const StackRole role = branch.from.place->role;
    if (role == StackRole::switches && resume(branch.to.address)) return;
    if (branch.to.place->starts_function ? role != StackRole::switches : unwind(branch.to, true))
      return;
    // The frames that it left are gone, even if the one that it reached is not known.
    if (role == StackRole::switches || role == StackRole::unwinds) switch_stack(branch.to.address);
  }

  /// Text of calls and returns alone hides the jump that ends an unwinding.
  void infer_unseen_jump(const TracePoint& next) {
    if (next.place->function == position_.place->function || next.place->function == 0) return;
    const Frames::Entry* top = possible_.front().innermost();
    if (top != nullptr && top->is_unwinding && next.place->role != StackRole::unwinds)
      unwind(next, false);
  }

  /// After the kernel, the thread goes on where it left, or in a signal's handler, or where that
  /// signal had come.
  void come_back(const TracePoint& target) {
    const std::optional<OpenCall> left_at = std::exchange(left_at_, std::nullopt);
    // An interrupted instruction, and a restarted system call, run again.
    const auto goes_on = [&](const OpenCall& from) {
      return target.address == from.site.address ||
             (from.returns_to(target.address) && !target.place->starts_function);
    };
    if (!left_at || goes_on(*left_at)) return;
    const auto end_signal = [&](Frames& frames) {
      const Frames::Entry* top = frames.innermost();
      if (top == nullptr || top->kind != Kind::signal) return false;
      // A handler may have changed where the thread goes on.
      const bool is_elsewhere = handler_has_returned_ && !target.place->starts_function;
      if (!goes_on(*top) && !is_elsewhere) return false;
      frames.pop();
      return true;
    };
    const bool has_ended_signal = keep_possible(end_signal);
    handler_has_returned_ = false;
    if (has_ended_signal) return;
    if (!target.place->starts_function && target.place->function != 0) {
      start_gap();
      return;
    }
    for (Frames& frames : possible_) frames.push(*left_at, Kind::signal);
  }

  /// Returns false if no frame of the landing's function is open.
  bool unwind(const TracePoint& landing, bool is_exact) {
    std::vector<Frames> landed;
    for (Frames& frames : possible_) {
      const auto sizes = frames.sizes_after_unwinding(landing, is_exact);
      if (sizes.empty()) continue;
      const std::size_t likeliest = landed.size();
      landed.emplace_back();
      for (const std::size_t size : std::span(sizes).subspan(1))
        landed.push_back(frames.outer(size));
      frames.keep_outer(sizes[0]);
      landed[likeliest] = std::move(frames);
    }
    if (landed.empty()) return false;
    possible_.clear();
    for (Frames& frames : landed) {
      if (std::ranges::find(possible_, frames.hash(), &Frames::hash) == possible_.end())
        possible_.push_back(std::move(frames));
    }
    for (; landed.size() > max_possible_stacks && possible_.size() > 1; possible_.pop_back()) {
      possible_.front() = possible_.front().shared_with(possible_.back());
    }
    return true;
  }

  /// Returns false if no suspended stack waits for a return to `target`.
  bool resume(Address target) {
    std::vector<Frames> resumed = suspended_.resume(target);
    if (resumed.empty()) return false;
    for (Frames& frames : resumed) frames.pop();
    suspend(std::move(resumed));
    return true;
  }

  void switch_stack(Address target) {
    if (!resume(target)) suspend(std::vector<Frames>(1));
  }

  void suspend(std::vector<Frames> next) {
    for (Frames& frames : std::exchange(possible_, std::move(next)))
      suspended_.add(std::move(frames));
  }

  /// Drops the stacks that `accepts` fails on, unless it fails on all.
  template <typename Accepts>
  bool keep_possible(Accepts accepts) {
    std::size_t kept = 0;
    for (Frames& frames : possible_) {
      if (accepts(frames)) std::swap(possible_[kept++], frames);
    }
    if (kept > 0) possible_.resize(kept);
    return kept > 0;
  }

  void start_gap() {
    if (!before_gap_ && possible_.size() == 1) before_gap_ = std::move(possible_.front());
    possible_.assign(1, {});
    suspended_ = {};
    left_at_.reset();
    handler_has_returned_ = false;
  }

  void note_outer_stack(const TracePoint& point) {
    if (before_gap_ || possible_.size() > 1 || point.place->function == 0) return;
    const Frames& frames = possible_.front();
    const OuterStack now{frames.own_size(), frames.hash_of(frames.own_size())};
    OuterStack& known = outer_stacks_.try_emplace(point.place->function, now).first->second;
    known.is_only = known.is_only && known.hash == now.hash;
  }

  /// After a gap, takes back the frames outside a function that was open before it and has never
  /// run on another stack.
  void recover(const TracePoint& point) {
    if (!before_gap_ || possible_.size() > 1) return;
    const auto known = outer_stacks_.find(point.place->function);
    if (known == outer_stacks_.end()) return;
    const auto [size, hash, is_only] = known->second;
    const auto& entries = before_gap_->entries();
    if (!is_only || size >= entries.size() || before_gap_->hash_of(size) != hash ||
        !entries[size].site.shares_function_with(point))
      return;
    possible_.front() = std::move(*before_gap_);
    possible_.front().keep_outer(size);
    before_gap_.reset();
  }

  std::vector<Frames> possible_{1};  // never empty; the likeliest first
  SuspendedStacks suspended_;
  TracePoint position_;
  /// Where the trace last ended.
  std::optional<OpenCall> left_at_;
  bool handler_has_returned_ = false;
  bool is_new_child_ = false;
  /// Set from a gap until the recovery.
  std::optional<Frames> before_gap_;
  absl::flat_hash_map<std::uint32_t, OuterStack> outer_stacks_;  // by function
};

}  // namespace

std::unique_ptr<ThreadStack> make_tracking_stack() { return std::make_unique<TrackingStack>(); }

}  // namespace lbrsim::replay
