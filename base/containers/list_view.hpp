#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

namespace lbrsim {

/// A part of an array that is kept elsewhere. Code that reads a vector can read this instead.
template <typename T>
class ListView : public std::span<const T> {
 public:
  using std::span<const T>::span;

  const T& at(std::size_t position) const {
    if (position >= this->size()) throw std::out_of_range("ListView::at");
    return (*this)[position];
  }
  operator std::vector<T>() const { return {this->begin(), this->end()}; }
  friend bool operator==(ListView left, ListView right) { return std::ranges::equal(left, right); }
};

}  // namespace lbrsim
