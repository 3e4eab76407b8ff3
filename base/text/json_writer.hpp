#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace lbrsim {

/// How the items of an object or a list are set apart.
enum class JsonLayout : std::uint8_t {
  /// {"a": 1, "b": 2}
  spaced,
  /// {"a":1,"b":2}
  compact,
  /// Each starts a line.
  lines,
  /// Each starts a line, two blanks further in for each level.
  indented,
};

/// A string such as "0x401000", since many readers hold a number in 53 bits.
struct JsonAddress {
  std::uint64_t value = 0;
};

/// A number with exactly this many decimals.
struct JsonRounded {
  double value = 0;
  int decimals = 0;
};

/// What `json_string` gave, for a text that is written many times.
struct JsonQuoted {
  std::string_view text;
};

/// One of the program's own words, which needs no escaping.
struct JsonName {
  std::string_view word;
};

/// Writes JSON from front to back, with keys in the order in which they are added. It keeps no
/// tree, so it serves both a line for each sample and a document that is too large to hold.
///
/// A value is a number, a bool, a text, one of the four types above, or an optional or a range of
/// those. An absent value and a number that is not finite are null.
class JsonWriter {
 public:
  explicit JsonWriter(JsonLayout layout = JsonLayout::spaced) : layout_(layout) {}

  /// The next value, object or list is this key's. `name` is the program's own, and is not escaped.
  [[gnu::always_inline]] JsonWriter& key(std::string_view name) {
    start_item();
    put("\"");
    put(name);
    put("\":");
    return end_key();
  }
  /// The same for a name from outside.
  JsonWriter& foreign_key(std::string_view name);

  template <typename Value>
  [[gnu::always_inline]] JsonWriter& value(const Value& given) {
    if constexpr (requires { given.has_value(); }) {
      return given ? value(*given) : value(nullptr);
    } else if constexpr (std::ranges::range<Value> &&
                         !std::convertible_to<Value, std::string_view>) {
      return list(given, layout_);
    } else {
      start_item();
      put_scalar(given);
      return *this;
    }
  }

  template <typename Value>
  [[gnu::always_inline]] JsonWriter& add(std::string_view name, const Value& given) {
    return key(name).value(given);
  }

  template <typename Values>
  JsonWriter& list(Values&& values, JsonLayout layout) {
    open_list(layout);
    for (const auto& each : values) value(each);
    return close();
  }

  /// A list with an object for each of `items`, to which `add_members(item)` adds.
  template <typename Items, typename AddMembers>
  JsonWriter& add_objects(std::string_view name, const Items& items, AddMembers add_members) {
    key(name).open_list();
    for (const auto& item : items) {
      open_object();
      add_members(item);
      close();
    }
    return close();
  }

  JsonWriter& open_object() { return open('{', '}', layout_); }
  JsonWriter& open_list() { return open('[', ']', layout_); }
  /// `layout` is for this list alone, and not for what is inside its items.
  JsonWriter& open_list(JsonLayout layout) { return open('[', ']', layout); }
  /// Ends the innermost object or list.
  JsonWriter& close() {
    if (level_.layout == JsonLayout::indented && level_.has_items) start_line(outer_.size() - 1);
    *extend(1) = level_.closer;
    level_ = outer_.back();
    outer_.pop_back();
    return *this;
  }

  // The results of these two are valid until the next call.

  /// What was written since the last time.
  std::string_view take();
  /// Closes all that is open, ends the line and takes it. Another document may follow.
  std::string_view finish();

 private:
  struct Level {
    JsonLayout layout = JsonLayout::compact;
    char closer = 0;
    bool has_items = false;
  };

  [[gnu::always_inline]] char* extend(std::size_t bytes) {
    if (buffer_.size() - size_ < bytes) [[unlikely]]
      buffer_.resize(2 * (size_ + bytes));
    size_ += bytes;
    return &buffer_[size_ - bytes];
  }
  [[gnu::always_inline]] void put(std::string_view text) {
    std::memcpy(extend(text.size()), text.data(), text.size());
  }

  [[gnu::always_inline]] void start_item() {
    if (follows_key_) {
      follows_key_ = false;
    } else if (level_.layout == JsonLayout::spaced) {
      if (level_.has_items) put(", ");
    } else {
      separate_unspaced();
    }
    level_.has_items = true;
  }
  [[gnu::always_inline]] JsonWriter& end_key() {
    if (level_.layout != JsonLayout::compact) put(" ");
    follows_key_ = true;
    return *this;
  }
  JsonWriter& open(char opener, char closer, JsonLayout layout) {
    start_item();
    *extend(1) = opener;
    outer_.push_back(level_);
    level_ = {layout, closer};
    return *this;
  }
  void separate_unspaced();
  void start_line(std::size_t depth);

  template <std::integral Integer>
  void put_scalar(Integer number, int base = 10) {
    if constexpr (std::same_as<Integer, bool>) {
      put(number ? "true" : "false");
    } else {
      constexpr std::size_t most_digits = 20;
      char* const start = extend(most_digits);
      const char* const end = std::to_chars(start, start + most_digits, number, base).ptr;
      size_ -= most_digits - static_cast<std::size_t>(end - start);
    }
  }
  void put_scalar(JsonAddress address) {
    put("\"0x");
    put_scalar(address.value, 16);
    put("\"");
  }
  void put_scalar(JsonQuoted quoted) { put(quoted.text); }
  void put_scalar(JsonName name) {
    put("\"");
    put(name.word);
    put("\"");
  }
  void put_scalar(std::nullptr_t) { put("null"); }
  void put_scalar(std::string_view text);
  void put_scalar(const char* text) { put_scalar(std::string_view(text)); }
  void put_scalar(double number);
  void put_scalar(JsonRounded number);

  JsonLayout layout_;
  Level level_;
  std::vector<Level> outer_;
  bool follows_key_ = false;
  /// Filled up to `size_`. Appending to a string would cost a call for each piece.
  std::string buffer_;
  std::size_t size_ = 0;
};

}  // namespace lbrsim
