#include "sim/emulator/tool/backend/code_cache.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace lbrsim::sim::tool::backend {
namespace {

constexpr std::size_t huge_page_bytes = 2U << 20U;
/// For over half a million blocks.
constexpr std::size_t area_bytes = 64U << 20U;
/// Far more than the longest block needs.
constexpr std::size_t block_room_bytes = 1U << 16U;

/// Part of the tool, so that four bytes of distance reach its functions.
std::array<std::uint8_t, 2 * area_bytes + huge_page_bytes> code_memory;

Code hot_area() {
  return code_memory.data() + -raw(address_of(code_memory.data())) % huge_page_bytes;
}
Code cold_area() { return hot_area() + area_bytes; }

Code make_executable(Code area) {
  if (::syscall(SYS_mprotect, area, area_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    VG_(tool_panic)("cannot make memory executable");
  return area;
}

}  // namespace

CodeCache::CodeCache(const VexTranslateArgs& valgrind)
    : hot(make_executable(hot_area())),
      cold(make_executable(cold_area())),
      gates(hot, valgrind),
      targets_(1U << 12U) {
  ::syscall(SYS_madvise, hot_area(), area_bytes, MADV_HUGEPAGE);
}

bool CodeCache::has_room() const {
  return hot.here() + block_room_bytes < hot_area() + area_bytes &&
         cold.here() + block_room_bytes < cold_area() + area_bytes;
}

CodeCache::Target& CodeCache::target_at(Address address) {
  if (2 * target_count_ >= targets_.size()) {
    target_count_ = 0;
    for (const Target& target : std::exchange(targets_, std::vector<Target>(2 * targets_.size()))) {
      if (target.code != nullptr || target.first_link != 0) target_at(target.address) = target;
    }
  }
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  for (std::size_t position = raw(address) * golden_ratio >> 32U;; ++position) {
    Target& target = targets_[position & (targets_.size() - 1)];
    if (target.address == address) return target;
    if (raw(target.address) != 0) continue;
    ++target_count_;
    return target = {address};
  }
}

// A jump is written whole, since a block that it fell through to may have taken its place.
void CodeCache::Link::point_at(Code code) const {
  if (kind != Kind::jump) {
    Assembler::redirect(end, code);
  } else if (code != end - Assembler::jump_bytes) {
    Assembler(end - Assembler::jump_bytes).jump(code);
  }
}

void CodeCache::open(Address address) {
  open_address_ = address;
  earlier_hot_ = hot;
  earlier_cold_ = cold;
  earlier_links_ = links_.size();
  fall_through();
  open_code_ = hot.here();
}

// Blocks come in the order in which they first run, which is mostly how they go on to run.
void CodeCache::fall_through() {
  Link& last = links_.back();
  if (last.kind != Link::Kind::jump || last.end != hot.here()) return;
  Code start = last.end - Assembler::jump_bytes;
  Link& before = links_[links_.size() - 2];
  if (before.kind == Link::Kind::conditional && before.end == start &&
      before.target == open_address_) {
    Assembler::negate(before.end);
    std::swap(before.kind, last.kind);
    std::swap(before.end, last.end);
    Code other = target_at(last.target).code;
    last.point_at(other != nullptr ? other : last.way_out);
  } else if (last.target != open_address_) {
    return;
  }
  hot = Assembler(start);
}

Code CodeCache::close() {
  Target& own = target_at(open_address_);
  own.code = open_code_;
  for (std::uint32_t link = own.first_link; link != 0; link = links_[link].next)
    links_[link].point_at(open_code_);
  for (std::size_t link = earlier_links_; link < links_.size(); ++link) {
    // Zero marks the table's free entries.
    if (raw(links_[link].target) == 0) continue;
    Target& target = target_at(links_[link].target);
    links_[link].next = std::exchange(target.first_link, static_cast<std::uint32_t>(link));
    if (target.code != nullptr) links_[link].point_at(target.code);
  }
  return open_code_;
}

void CodeCache::abandon() {
  hot = earlier_hot_;
  cold = earlier_cold_;
  links_.resize(earlier_links_);
  discard(open_address_);
}

void CodeCache::discard(Address address) {
  Gates::forget(address);
  Target& target = target_at(address);
  target.code = nullptr;
  for (std::uint32_t link = target.first_link; link != 0; link = links_[link].next)
    links_[link].point_at(links_[link].way_out);
}

Code CodeCache::path_to(Code gate, Address address) {
  Code path = cold.here();
  cold.move(8, Host::ax, Operand::address(address));
  cold.jump(gate);
  return path;
}

void CodeCache::add_link(Link::Kind kind, Address target) {
  links_.push_back({kind, target, hot.here(), path_to(gates.leave, target)});
}

void CodeCache::jump(Address target) {
  hot.jump(cold.here());
  add_link(Link::Kind::jump, target);
}

void CodeCache::jump_if(Condition condition, Address target) {
  hot.jump_if(condition, cold.here());
  add_link(Link::Kind::conditional, target);
}

void CodeCache::call(Address target) {
  hot.call(cold.here());
  add_link(Link::Kind::call, target);
}

}  // namespace lbrsim::sim::tool::backend
