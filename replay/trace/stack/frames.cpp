#include "replay/trace/stack/frames.hpp"

#include <algorithm>
#include <span>

namespace lbrsim::replay {
namespace {

/// How far past the first frame of a landing's function its other frames are looked for.
constexpr std::size_t max_rival_distance = 256;

}  // namespace

std::size_t Frames::own_size() const {
  std::size_t size = entries_.size();
  while (size > 0 && entries_[size - 1].kind == Kind::jump_buffer) --size;
  return size;
}

void Frames::push(const OpenCall& call, Kind kind, bool unwinds) {
  const auto is_same_site = [&](const Entry& entry) {
    return entry.site.address == call.site.address;
  };
  if (kind == Kind::jump_buffer &&
      std::ranges::any_of(std::span(entries_).subspan(own_size()), is_same_site))
    return;
  Entry entry = entries_.empty() ? Entry() : entries_.back();
  static_cast<OpenCall&>(entry) = call;
  entry.kind = kind;
  entry.is_unwinding = entry.is_unwinding || unwinds;
  if (entry.is_call()) ++entry.call_count;
  if (kind == Kind::jump_buffer) ++entry.buffer_count;
  entry.hash = (entry.hash ^ (entry.hash >> 29U) ^ raw(call.site.address)) * 0x9e37'79b9'7f4a'7c15 +
               static_cast<std::uint64_t>(kind);
  entries_.push_back(entry);
}

Frames Frames::outer(std::size_t size) const {
  Frames result;
  result.entries_.assign(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(size));
  return result;
}

Frames Frames::shared_with(const Frames& other) const {
  const auto is_same = [](const Entry& ours, const Entry& theirs) {
    return ours.site.address == theirs.site.address && ours.kind == theirs.kind;
  };
  const auto differs =
      std::ranges::mismatch(entries_.rbegin(), entries_.rend(), other.entries_.rbegin(),
                            other.entries_.rend(), is_same)
          .in1;
  Frames result;
  for (auto entry = differs.base(); entry != entries_.end(); ++entry)
    result.push(*entry, entry->kind);
  return result;
}

bool Frames::return_past_frames(Address target) {
  for (std::size_t size = entries_.size(); size > 0; --size) {
    if (!entries_[size - 1].is_call() || !entries_[size - 1].returns_to(target)) continue;
    entries_.resize(size - 1);
    return true;
  }
  return false;
}

std::vector<std::size_t> Frames::sizes_after_unwinding(const TracePoint& landing,
                                                       bool is_exact) const {
  // A longjmp lands where a setjmp returned. That tells apart the frames of a recursion.
  for (std::size_t size = entries_.size(); size > 0 && entries_[size - 1].buffer_count > 0;
       --size) {
    const Entry& entry = entries_[size - 1];
    const bool matches =
        is_exact ? entry.returns_to(landing.address) : entry.site.shares_function_with(landing);
    if (entry.kind == Kind::jump_buffer && matches) return {size};
  }
  // An exception is caught by the innermost call of some site, but the trace does not say of which.
  std::vector<std::size_t> sizes;
  for (std::size_t position = entries_.size(); position > 0;) {
    const Entry& entry = entries_[--position];
    if (!sizes.empty() && sizes[0] - position > max_rival_distance) break;
    if (entry.kind == Kind::jump_buffer || !entry.site.shares_function_with(landing)) continue;
    const auto is_same_site = [&](std::size_t size) {
      return entries_[size].site.address == entry.site.address;
    };
    if (std::ranges::none_of(sizes, is_same_site)) sizes.push_back(position);
  }
  return sizes;
}

}  // namespace lbrsim::replay
