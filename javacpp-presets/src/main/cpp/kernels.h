// Host kernels, compiled once per instruction set. The caller picks a set at run time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace jccl {

constexpr int64_t kLineBytes = 64;
constexpr int64_t kPrefetchBytes = 1024;
constexpr int64_t kFrameBytes = 64 << 10;

struct TypeKernels {
  // Indexed by NCCL's operation codes: sum, product, max, min.
  void (*reduce[4])(char* target, const char* a, const char* b, int64_t count);
  int64_t elementBytes;
  // This does one step of a mean of float32 or float64. It is null for the other types.
  void (*foldPartialSums)(char* target, const char* a, const char* b, int64_t count, int input,
                          int divisor) = nullptr;
  // The other types take a mean by adding to wider totals, and then dividing those.
  void (*accumulate)(char* totals, const char* source, int64_t count, bool first) = nullptr;
  void (*divideTotals)(char* target, const char* totals, int64_t count, int operands) = nullptr;
  // These convert float32 values to a 16-bit float and back. They are null for other types.
  void (*compress)(char* wire, char* values, const char* residual, int64_t count, float scale,
                   float limit) = nullptr;
  void (*expand)(const char* wire, char* values, char* residual, int64_t count,
                 float scale) = nullptr;
};

// The baseline is what every processor of the platform has: SSE2 on x86-64, and NEON on ARM.
namespace baseline {
#include "loops.inc"
}

#ifdef __x86_64__
#define JCCL_HAS_F16C

#pragma GCC push_options
#pragma GCC target("avx2,f16c")
namespace avx2 {
#include "loops.inc"
}
#pragma GCC pop_options

#pragma GCC push_options
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,f16c,prefer-vector-width=512")
namespace avx512 {
#include "loops.inc"
}
#pragma GCC pop_options

constexpr const TypeKernels* kSets[] = {baseline::kKernels, avx2::kKernels, avx512::kKernels};

inline int bestInstructionSet() {
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return 2;
  }
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c") ? 1 : 0;
}
#else
constexpr const TypeKernels* kSets[] = {baseline::kKernels};

inline int bestInstructionSet() { return 0; }
#endif

inline void prefetch(int64_t address, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += kLineBytes)
    __builtin_prefetch((const void*)(address + at));
}

// A frame of a shared-memory ring is in another core's cache, and prefetching a batch of its cache
// lines at once overlaps their transfers. On anything longer than a frame, the processor's own
// prefetcher does better alone.
template <class Kernel>
inline void withPrefetch(int64_t elementBytes, int64_t target, int64_t a, int64_t b, int64_t count,
                         Kernel kernel) {
  int64_t bytes = count * elementBytes;
  if (bytes <= kLineBytes || bytes > kFrameBytes) {
    kernel((char*)target, (const char*)a, (const char*)b, count);
    return;
  }
  int shift = __builtin_ctzll(elementBytes);
  prefetch(a, std::min(bytes, kPrefetchBytes));
  prefetch(b, std::min(bytes, kPrefetchBytes));
  for (int64_t at = 0; at < bytes; at += kPrefetchBytes) {
    int64_t next = at + kPrefetchBytes;
    prefetch(a + next, std::min(bytes - next, kPrefetchBytes));
    prefetch(b + next, std::min(bytes - next, kPrefetchBytes));
    kernel((char*)(target + at), (const char*)(a + at), (const char*)(b + at),
           std::min(bytes - at, kPrefetchBytes) >> shift);
  }
}

inline void reduce(int set, int type, int op, int64_t target, int64_t a, int64_t b, int64_t count) {
  const TypeKernels& kernels = kSets[set][type];
  withPrefetch(kernels.elementBytes, target, a, b, count, kernels.reduce[op]);
}

// Takes lines from other cores' caches now, so that later stores to them need not wait.
inline void prepareToWrite(int64_t address, int64_t bytes) {
  for (int64_t at = address; at < address + bytes; at += kLineBytes) {
#ifdef __x86_64__
    asm volatile("prefetchw (%0)" ::"r"(at));
#else
    __builtin_prefetch((const void*)at, 1);
#endif
  }
}

inline void foldPartialSums(int set, int type, int64_t target, int64_t a, int64_t b, int64_t count,
                            int input, int divisor) {
  const TypeKernels& kernels = kSets[set][type];
  auto fold = [&](char* to, const char* left, const char* right, int64_t elements) {
    kernels.foldPartialSums(to, left, right, elements, input, divisor);
  };
  if (b == 0) {
    fold((char*)target, (const char*)a, nullptr, count);
  } else {
    withPrefetch(kernels.elementBytes, target, a, b, count, fold);
  }
}

inline void accumulate(int set, int type, int64_t totals, int64_t source, int64_t count,
                       bool first) {
  kSets[set][type].accumulate((char*)totals, (const char*)source, count, first);
}

inline void divideTotals(int set, int type, int64_t target, int64_t totals, int64_t count,
                         int operands) {
  kSets[set][type].divideTotals((char*)target, (const char*)totals, count, operands);
}

inline void compress(int set, int type, int64_t wire, int64_t values, int64_t residual,
                     int64_t count, float scale, float limit) {
  kSets[set][type].compress((char*)wire, (char*)values, (const char*)residual, count, scale, limit);
}

inline void expand(int set, int type, int64_t wire, int64_t values, int64_t residual, int64_t count,
                   float scale) {
  kSets[set][type].expand((const char*)wire, (char*)values, (char*)residual, count, scale);
}

inline void copy(int64_t target, int64_t source, int64_t bytes) {
  std::memmove((void*)target, (const void*)source, bytes);
}

// The fence makes the streaming stores visible before any later store, such as a ready flag.
inline void copyPastCache(int64_t target, int64_t source, int64_t bytes) {
  int64_t done = 0;
#ifdef __x86_64__
  for (; done + kLineBytes <= bytes; done += kLineBytes) {
    for (int64_t at = done; at < done + kLineBytes; at += 16) {
      _mm_stream_si128((__m128i*)(target + at), _mm_loadu_si128((const __m128i*)(source + at)));
    }
  }
  _mm_sfence();
#endif
  copy(target + done, source + done, bytes - done);
}

}  // namespace jccl
