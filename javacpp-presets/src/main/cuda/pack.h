#pragma once

#include <cstdint>

namespace jccl {

// A pack is the 16 bytes that a thread loads or stores with one instruction.
struct alignas(16) Pack {
  uint64_t low, high;
};

constexpr int kPackBytes = sizeof(Pack);

}  // namespace jccl
