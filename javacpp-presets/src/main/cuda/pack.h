#pragma once

#include <cstdint>

namespace jccl {

// What a thread moves with one instruction.
struct alignas(16) Pack {
  uint64_t low, high;
};

constexpr int kPackBytes = sizeof(Pack);

}  // namespace jccl
