// The accesses whose width or ordering matters, spelled in PTX. All addresses are global.
#pragma once

#include "pack.h"
#include "program.h"

namespace jccl {

// The load is volatile so that it bypasses the L1 cache: a peer wrote the data, and it is read
// once.
__device__ inline Pack loadPack(Word address) {
  Pack pack;
  asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(pack.low), "=l"(pack.high)
               : "l"(address)
               : "memory");
  return pack;
}

__device__ inline void storePack(Word address, Pack pack) {
  asm volatile("st.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(pack.low), "l"(pack.high)
               : "memory");
}

// Returns a policy for the L2 cache: to evict a line before all others, or to treat it as usual.
__device__ inline uint64_t cachePolicy(bool dropsFirst) {
  uint64_t first, usual;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(usual));
  return dropsFirst ? first : usual;
}

__device__ inline Pack loadPack(Word address, uint64_t policy) {
  Pack pack;
  asm volatile("ld.relaxed.sys.global.L2::cache_hint.v2.u64 {%0, %1}, [%2], %3;"
               : "=l"(pack.low), "=l"(pack.high)
               : "l"(address), "l"(policy)
               : "memory");
  return pack;
}

__device__ inline void storePack(Word address, Pack pack, uint64_t policy) {
  asm volatile("st.global.L2::cache_hint.v2.u64 [%0], {%1, %2}, %3;" ::"l"(address), "l"(pack.low),
               "l"(pack.high), "l"(policy)
               : "memory");
}

// Stores words that carry their own flags. Each 8-byte half becomes visible atomically.
__device__ inline void storeFlagged(Word address, Pack pack) {
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(pack.low),
               "l"(pack.high)
               : "memory");
}

__device__ inline Word loadRelaxed(const Word* word) {
  Word value;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

__device__ inline Word loadAcquire(const Word* word) {
  Word value;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

__device__ inline void storeRelaxed(Word* word, Word value) {
  asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

// Followed by a store, this is a release of all that the block did before its last barrier.
__device__ inline void fence(bool withinDevice) {
  if (withinDevice) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  }
}

__device__ inline Word nowNanos() {
  Word nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}

}  // namespace jccl
