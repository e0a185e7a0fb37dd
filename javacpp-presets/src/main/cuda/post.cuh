// A post is a FIFO entry. It announces one chunk to a peer, with the signature of the call that the
// chunk belongs to.
#pragma once

#include "primitives.cuh"

namespace jccl {

// In the FIFO each word has a flag in its top byte, the stamp, which differs from that of the
// slot's previous use. So the words may arrive in any order, and one trip to memory reads them all.
struct Post {
  static constexpr Word kPayload = (Word{1} << 56) - 1;

  Word signature[3];
  Word format;
  Word start;  // The source's address if zero-copy, else the chunk's offset in its slot.
  Word bytes;

  __device__ static uint64_t stampOf(Word number) { return uint64_t(number / kSlots % 255 + 1); }

  __device__ static Word* wordsOf(Fifo* fifo, Word number) { return fifo->posts[number % kSlots]; }

  __device__ void write(Fifo* fifo, Word number) const {
    Word tops = uint64_t(signature[0]) >> 56 | uint64_t(signature[1]) >> 56 << 8 | format << 16;
    Word words[kPostWords] = {signature[0], signature[1], signature[2], tops, start, bytes};
#pragma unroll
    for (int i = 0; i < kPostWords; i++) {
      storeRelaxed(wordsOf(fifo, number) + i, (words[i] & kPayload) | stampOf(number) << 56);
    }
  }

  // Every word was stored after the writer's fence, so acquiring any one of them is enough.
  __device__ bool read(Fifo* fifo, Word number) {
    const Word* from = wordsOf(fifo, number);
    Word words[kPostWords];
#pragma unroll
    for (int i = 0; i < kPostWords - 1; i++) words[i] = loadRelaxed(from + i);
    words[kPostWords - 1] = loadAcquire(from + kPostWords - 1);
    bool whole = true;
#pragma unroll
    for (int i = 0; i < kPostWords; i++) {
      whole &= uint64_t(words[i]) >> 56 == stampOf(number);
      words[i] &= kPayload;
    }
    *this = {{Word(words[0] | uint64_t(words[3] & 0xff) << 56),
              Word(words[1] | uint64_t(words[3] >> 8 & 0xff) << 56), words[2]},
             words[3] >> 16,
             words[4],
             words[5]};
    return whole;
  }

  // A zero-copy sender that fails revokes its post before its memory can change.
  __device__ static void revoke(Fifo* fifo, Word number) { storeRelaxed(wordsOf(fifo, number), 0); }

  __device__ static bool isRevoked(Fifo* fifo, Word number) {
    return loadRelaxed(wordsOf(fifo, number)) == 0;
  }
};

}  // namespace jccl
