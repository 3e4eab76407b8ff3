#pragma once

#include <vector>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// Which entries of a ring, or frames of a copy, belong to the stack of the sample's ip.
struct Selection {
  /// The call that led to the leaf, if it has returned and so left the ring.
  LocationId returned_call{};
  bool has_returned_call = false;
  bool is_returned_site_exact = false;
  /// The entries from `first` up to `end`, but for a stale run of `stale_count` from `stale_first`.
  std::uint16_t first = 0;
  std::uint16_t end = 0;
  std::uint16_t stale_first = 0;
  std::uint16_t stale_count = 0;
  /// A bit for each of the first selected entries: it may be a stale call of the right function.
  std::uint32_t unsure_sites = 0;
  /// The entry at `end` cannot lead to the frame inside it.
  bool is_broken = false;
  /// No call may have led to the last frame.
  bool is_doubtful = false;
  /// In percent: the chance that the ring is of a later call of the leaf's function.
  std::uint8_t late_risk = 0;
  /// That the returned call was in another function, to which its own had jumped.
  std::uint8_t returned_risk = 0;

  std::size_t size() const { return std::size_t{end} - first - stale_count; }
  /// The place in the ring of the selected entry of that number.
  std::size_t operator[](std::size_t number) const {
    return first + number + (first + number >= stale_first ? stale_count : 0U);
  }
  void keep(std::size_t count) {
    if (count == size()) return;
    if (first + count <= stale_first) stale_count = 0;
    end = static_cast<std::uint16_t>(first + count + stale_count);
    is_broken = false;
  }
};

/// What a frame-pointer chain adds beyond the selection, and how sure the joint is.
struct Extension {
  /// A bit for each of its first places, or of a copy's selected frames: the code has supplied it;
  /// only its function is known.
  std::uint32_t inferred = 0;
  std::uint32_t inexact = 0;
  std::uint16_t count = 0;
  /// In percent: the chance that frames are missing or wrong at the joint.
  std::uint8_t risk = 0;
  /// Unknown frames lie between the leaf and the first place.
  bool is_detached = false;
  /// The last place is in a signal's handler, to which no call leads.
  bool ends_in_handler = false;
};

/// The inner part of a stack, as far as one sample shows it.
struct Reading {
  Selection selection;
  /// The place of each frame: the leaf or the call that returned, then the selected entries' calls,
  /// then those of the extension.
  std::vector<LocationId> places;
  /// The caller's stack pointer for the first of those frames; zero if it is unknown.
  Address first_top{};
  /// Its own, where only its size keeps `first_top` unknown.
  Address first_bottom{};
  /// The slot of the call that made the first frame.
  std::uint32_t first_slot = 0;
  Extension extension;
  /// For a copy: the true size of each frame but the first, which the code need not know.
  std::vector<std::uint32_t> frame_bytes;

  /// Only the newest selected entry says which function the returned call is in.
  bool rests_on_first_entry = false;

  /// Of the selected entries.
  void keep(std::size_t count) {
    selection.keep(count);
    places.resize(count + 1);
  }
  /// Leaves only the leaf, at no known position.
  void forget_calls(LocationId leaf, std::size_t ring_size) {
    const auto end = static_cast<std::uint16_t>(ring_size);
    *this = {.selection = {.first = end, .end = end},
             .places = {leaf},
             .first_slot = CodeFacts::unknown_size};
  }

  /// From the top of the frame before `number` up to its own.
  std::uint32_t bytes_of(std::size_t number, const CodeFacts::Place& place) const {
    return number <= frame_bytes.size() ? frame_bytes[number - 1] : place.frame_bytes;
  }
};

}  // namespace lbrsim::replay::infer
