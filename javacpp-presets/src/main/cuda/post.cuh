// A post announces one chunk to a peer, with the signature of the call that it belongs to.
#pragma once

#include "primitives.cuh"

namespace jccl {

// In a mailbox each word has a stamp in its top byte, which differs from that of the slot's last
// use. So the words may arrive in any order, and one trip to memory reads them all.
struct Post {
  static constexpr Word kPayload = (Word{1} << 56) - 1;

  Word signature[3];
  Word format;
  Word start;  // An address for a loan; otherwise where in the slot the chunk begins.
  Word bytes;

  __device__ static uint64_t stampOf(Word number) { return uint64_t(number / kSlots % 255 + 1); }

  __device__ static Word* wordsOf(Mailbox* mailbox, Word number) {
    return mailbox->posts[number % kSlots];
  }

  __device__ void write(Mailbox* mailbox, Word number) const {
    Word tops = uint64_t(signature[0]) >> 56 | uint64_t(signature[1]) >> 56 << 8 | format << 16;
    Word words[kPostWords] = {signature[0], signature[1], signature[2], tops, start, bytes};
#pragma unroll
    for (int i = 0; i < kPostWords; i++) {
      storeRelaxed(wordsOf(mailbox, number) + i, (words[i] & kPayload) | stampOf(number) << 56);
    }
  }

  // Every word was stored after the writer's fence, so acquiring any one of them is enough.
  __device__ bool read(Mailbox* mailbox, Word number) {
    const Word* from = wordsOf(mailbox, number);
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

  // A lender that fails takes its post back before its memory can change.
  __device__ static void recall(Mailbox* mailbox, Word number) {
    storeRelaxed(wordsOf(mailbox, number), 0);
  }

  __device__ static bool isRecalled(Mailbox* mailbox, Word number) {
    return loadRelaxed(wordsOf(mailbox, number)) == 0;
  }
};

}  // namespace jccl
