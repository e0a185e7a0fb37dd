// How the peers are timed. `jccl perf --batches 9` does the same.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

struct Peer {
  int rank;
  int size;
  std::function<void()> barrier;
  std::function<void(float* data, size_t count)> sumInPlace;
};

inline float contribution(int rank, size_t i) { return float((i + 7 * rank) % 13); }

inline void fill(const Peer& peer, float* data, size_t count) {
  for (size_t i = 0; i < count; i++) data[i] = contribution(peer.rank, i);
}

inline bool sumsCorrectly(const Peer& peer, float* data, size_t count) {
  fill(peer, data, count);
  peer.sumInPlace(data, count);
  for (size_t i = 0; i < count; i++) {
    float expected = 0;
    for (int rank = 0; rank < peer.size; rank++) expected += contribution(rank, i);
    if (data[i] != expected) return false;
  }
  return true;
}

// The median of 9 batches, after one that warms up.
inline double microsPerCall(const Peer& peer, float* data, size_t count) {
  size_t calls = std::clamp<size_t>((16u << 20) / (count * sizeof(float)), 2, 500);
  std::vector<double> batches;
  for (int batch = 0; batch < 10; batch++) {
    fill(peer, data, count);
    peer.barrier();
    auto start = std::chrono::steady_clock::now();
    for (size_t call = 0; call < calls; call++) peer.sumInPlace(data, count);
    std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    if (batch > 0) batches.push_back(took.count() / calls);
  }
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

// Prints "BYTES MICROSECONDS" for each size.
inline int sweep(const Peer& peer, char** sizes) {
  for (; *sizes; sizes++) {
    size_t bytes = std::strtoull(*sizes, nullptr, 10);
    // The same memory as JCCL's Buffer.allocate gives, so that huge pages favour nobody.
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_HUGEPAGE);
    float* data = static_cast<float*>(memory);
    if (memory == MAP_FAILED || !sumsCorrectly(peer, data, bytes / sizeof(float))) {
      std::fprintf(stderr, "no right sum at %zu bytes\n", bytes);
      return 1;
    }
    double micros = microsPerCall(peer, data, bytes / sizeof(float));
    if (peer.rank == 0) std::printf("%zu %.2f\n", bytes, micros);
    munmap(memory, bytes);
  }
  peer.barrier();
  return 0;
}
