#include "src/core/buffer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "src/base/arithmetic.h"

namespace lanefold::core {
namespace {

// So that no vector of a dense walk straddles a cache line.
constexpr size_t kAlignment = 16;
constexpr uint64_t kMaxBytes = UINT32_MAX - kAlignment;

// Strings and small objects abort if they find no room, so a buffer may not take the last of it.
constexpr size_t kHeadroom = 256 << 10;
constexpr size_t kSmallObject = 1 << 10;

bool HasHeadroom() {
  void* volatile probe = std::malloc(kHeadroom);  // Volatile, or the compiler drops the call.
  const bool found = probe != nullptr;
  std::free(probe);
  return found;
}

// The blocks that buffers own, and nulls. Each change is one store, so a call may be cut short
// anywhere. A block that finds no place is merely lost if that happens.
std::array<void*, 512> owned_blocks;

void ReplaceOwned(void* block, void* replacement) {
  const auto place = std::ranges::find(owned_blocks, block);
  if (place != owned_blocks.end()) *place = replacement;
}

}  // namespace

void Buffer::Free::operator()(void* block) const {
  ReplaceOwned(block, nullptr);
  std::free(block);
}

void* Buffer::Release() {
  ReplaceOwned(block_.get(), nullptr);
  capacity_ = 0;
  return block_.release();
}

void Buffer::FreeAbandoned() {
  for (void*& block : owned_blocks) std::free(std::exchange(block, nullptr));
}

std::string Buffer::Reserve(uint64_t bytes) {
  if (bytes <= capacity_) return "";
  std::unique_ptr<void, Free> block;
  if (bytes <= kMaxBytes) block.reset(std::aligned_alloc(kAlignment, RoundUp(bytes, kAlignment)));
  if (block == nullptr || (bytes > kSmallObject && !HasHeadroom())) {
    block.reset();
    return "out of memory: asked for " + std::to_string(bytes) + " bytes of a heap of 4 GiB";
  }
  ReplaceOwned(nullptr, block.get());
  if (capacity_ > 0) std::memcpy(block.get(), block_.get(), capacity_);
  block_ = std::move(block);
  capacity_ = static_cast<size_t>(bytes);
  return "";
}

std::string Buffer::ReserveZeros(uint64_t bytes) {
  std::string problem = Reserve(bytes);
  if (problem.empty() && bytes > 0) std::memset(data(), 0, static_cast<size_t>(bytes));
  return problem;
}

std::string FirstProblem(std::initializer_list<std::string> problems) {
  for (const std::string& problem : problems) {
    if (!problem.empty()) return problem;
  }
  return "";
}

}  // namespace lanefold::core
