// The LL and LL128 protocols: data that carries its own flags, and so needs no fence. The reader
// zeroes the lines before it acknowledges them, so a flag need not count and can never be stale.
#pragma once

#include "fold.cuh"

namespace jccl {

// A chunk in flagged form. In LL, each 8-byte word holds 4 bytes of data and a flag. In LL128
// (`wide`), each line of 128 bytes holds 120 bytes of data and ends in the flag.
struct Lines {
  static constexpr uint64_t kFlag = uint64_t{1} << 32;
  static constexpr int kLinePacks = 8;
  static constexpr int kLinePayload = 120;

  bool wide;
  Word address;
  int payloadBytes;

  __device__ static Word capacity(Word format, Word lineBytes) {
    return (format == kLl128 ? lineBytes / 128 * kLinePayload : lineBytes / 2) & -kPackBytes;
  }

  __device__ int packs() const {
    return wide ? (payloadBytes + kLinePayload - 1) / kLinePayload * kLinePacks
                : (payloadBytes + 7) / 8;
  }

  __device__ int offsetOf(int pack) const {
    return wide ? pack / kLinePacks * kLinePayload + pack % kLinePacks * kPackBytes : pack * 8;
  }

  __device__ bool endsLine(int pack) const { return pack % kLinePacks == kLinePacks - 1; }

  __device__ int bytesOf(int pack) const {
    int room = wide && !endsLine(pack) ? kPackBytes : 8;
    int left = payloadBytes - offsetOf(pack);
    return left < room ? left : room;
  }

  // A warp's threads store together, so the eight packs of a line leave in one instruction.
  __device__ void write(Word source) const {
    for (int first = 0; first < packs(); first += blockDim.x) {
      int pack = first + threadIdx.x;
      Pack data = loadPart(source + offsetOf(pack), 0, bytesOf(pack));
      if (!wide) {
        data = {kFlag | uint32_t(data.low), kFlag | data.low >> 32};
      } else if (endsLine(pack)) {
        data.high = kFlag;
      }
      __syncwarp();
      if (pack < packs()) storeFlagged(address + pack * kPackBytes, data);
    }
  }

  // The writer has issued these stores already, so the spin is short unless it died.
  template <class GivesUp>
  __device__ void read(Word target, GivesUp givesUp) const {
    for (int pack = threadIdx.x; pack < packs(); pack += blockDim.x) {
      Word flagged = address + (wide ? pack | (kLinePacks - 1) : pack) * kPackBytes;
      Pack data = loadPack(flagged);
      for (Word since = 0; !(data.high & kFlag) || !(wide || data.low & kFlag);) {
        if (givesUp(since)) return;
        data = loadPack(flagged);
      }
      if (wide) {
        data = loadPack(address + pack * kPackBytes);
      } else {
        data.low = uint32_t(data.low) | data.high << 32;
      }
      storePart(target + offsetOf(pack), 0, bytesOf(pack), data);
    }
  }

  __device__ void clear() const {
    for (int pack = threadIdx.x; pack < packs(); pack += blockDim.x) {
      storeFlagged(address + pack * kPackBytes, Pack{});
    }
  }
};

}  // namespace jccl
