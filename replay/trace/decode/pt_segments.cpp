#include "replay/trace/decode/pt_segments.hpp"

#include <algorithm>
#include <utility>

namespace lbrsim::replay {
namespace {

constexpr std::string_view sync_packet =
    "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
constexpr std::string_view sync_unit = sync_packet.substr(0, 2);

}  // namespace

std::optional<PtBytes> PtSegments::next() {
  for (;;) {
    if (const auto sync = find_next_sync()) return cut_at(*sync);
    if (!after_loss_) {
      const std::optional<PtBytes> piece = read_();
      if (piece && !piece->follows_loss) {
        bytes_.erase(0, start_);
        searched_ -= std::exchange(start_, 0);
        bytes_ += text_of(piece->packets);
        continue;
      }
      after_loss_ = piece;
    }
    if (start_ < bytes_.size() || follows_loss_) return cut_at(bytes_.size());
    if (!after_loss_) return std::nullopt;
    bytes_ = text_of(after_loss_->packets);
    after_loss_.reset();
    start_ = searched_ = 0;
    follows_loss_ = true;
  }
}

std::optional<std::size_t> PtSegments::find_next_sync() {
  const std::string_view bytes = bytes_;
  // The packet before may end in the same two bytes, so a PSB is the end of a run of them.
  for (searched_ = std::max(searched_, start_ + 1);; searched_ += sync_unit.size()) {
    const std::size_t found = bytes.find(sync_packet, searched_);
    if (found == std::string_view::npos) {
      searched_ = std::max(searched_, bytes.size() - std::min(bytes.size(), sync_packet.size()));
      return std::nullopt;
    }
    searched_ = found;
    const std::string_view following = bytes.substr(found + sync_packet.size(), sync_unit.size());
    if (following.size() < sync_unit.size()) return std::nullopt;
    if (following != sync_unit) return found;
  }
}

PtBytes PtSegments::cut_at(std::size_t end) {
  const std::size_t start = std::exchange(start_, end);
  searched_ = end;
  return {bytes_of(bytes_).subspan(start, end - start), std::exchange(follows_loss_, false)};
}

}  // namespace lbrsim::replay
