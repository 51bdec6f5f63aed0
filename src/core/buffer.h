#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string>

#include "src/base/arithmetic.h"

namespace lanefold::core {

// Uninitialised heap bytes. Unlike a vector, it can report a full heap without exceptions.
class Buffer {
 public:
  // Makes room for `bytes`, keeping the contents. Returns what went wrong, or nothing.
  [[nodiscard]] std::string Reserve(uint64_t bytes);

  // The same, with those bytes set to zero.
  [[nodiscard]] std::string ReserveZeros(uint64_t bytes);

  // Hands the bytes over, to be given to std::free.
  void* Release();

  // Frees the bytes of every buffer, after a call that was cut short and so ran no destructor.
  static void FreeAbandoned();

  template <class T = uint8_t>
  T* data() const {
    return static_cast<T*>(block_.get());
  }

 private:
  struct Free {
    void operator()(void* block) const;
  };

  std::unique_ptr<void, Free> block_;
  size_t capacity_ = 0;
};

// A buffer in equal parts, one for each piece that is in hand.
class SlotBuffer {
 public:
  [[nodiscard]] std::string Reserve(size_t slots, size_t bytes) {
    bytes_ = RoundUp(bytes, 16);
    return buffer_.Reserve(uint64_t{slots} * bytes_);
  }

  template <class T = void>
  T* at(size_t slot) const {
    return reinterpret_cast<T*>(buffer_.data() + slot * bytes_);
  }

 private:
  Buffer buffer_;
  size_t bytes_ = 0;
};

// The first that is not empty, if any.
std::string FirstProblem(std::initializer_list<std::string> problems);

}  // namespace lanefold::core
