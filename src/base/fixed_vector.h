#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>

namespace lanefold {

// A vector with inline storage, since kernels may not allocate. Staying within `kCapacity` is the
// caller's duty. Unused slots are neither initialised nor copied: tiny ops build several of these.
template <class T, size_t kCapacity>
class FixedVector {
 public:
  FixedVector() {}  // NOLINT(modernize-use-equals-default): that would zero the slots.
  FixedVector(const T* first, const T* last) { assign(first, last); }
  FixedVector(std::initializer_list<T> items) { assign(items.begin(), items.end()); }
  FixedVector(const FixedVector& other) { assign(other.begin(), other.end()); }
  FixedVector& operator=(const FixedVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t i) { return items_[i]; }
  const T& operator[](size_t i) const { return items_[i]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void push_back(const T& item) { items_[size_++] = item; }
  // Adds `count` uninitialised items, and returns the first.
  T* grow(size_t count) { return items_ + std::exchange(size_, size_ + count); }
  void pop_back() { --size_; }

  friend bool operator==(const FixedVector& a, const FixedVector& b) {
    if (a.size() != b.size()) return false;
    for (size_t i = 0; i < a.size(); ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  void assign(const T* first, const T* last) {
    size_ = 0;
    for (; first != last; ++first) push_back(*first);
  }

  size_t size_ = 0;
  T items_[kCapacity];
};

}  // namespace lanefold
