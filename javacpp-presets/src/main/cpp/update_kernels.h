// The fused update: one pass that sums the ranks' gradients, applies an optimizer, and writes the
// new weights. It works on one tile of the arrays at a time, which stays in the first-level cache
// from one loop to the next. Every operation is one that IEEE 754 rounds exactly, in a fixed order,
// so all instruction sets give the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

namespace jccl {
namespace fused {

#define JCCL_ELEMENTWISE
#include "elements.inc"

constexpr int kFloat32 = 7;  // This is NCCL's code.
constexpr int64_t kTile = 256;
constexpr int kLanes = 16;

// A sum over 2^16 ranks has this many partial sums at a time.
constexpr int kMaxPartialSums = 16;

// These are in the order of UpdateKernels.Kernel.
enum Kernel { kPlain, kMomentum, kAdam, kScaled, kScaledMomentum };

// The fields are in the order of UpdateKernels.Coefficient, which defines them.
template <class F>
struct Coefficients {
  F scale, limit, l1, l2, decay, rate, direct, keepM, addM, keepV, addV, epsilon;

  explicit Coefficients(const double* c)
      : scale(c[0]),
        limit(c[1]),
        l1(c[2]),
        l2(c[3]),
        decay(c[4]),
        rate(c[5]),
        direct(c[6]),
        keepM(c[7]),
        addM(c[8]),
        keepV(c[9]),
        addV(c[10]),
        epsilon(c[11]) {}
};

// Sums the ranks' arrays in the order of HCCL_DETERMINISTIC=strict, which folds the upper ranks
// into the lower, halving at powers of two. That is a balanced tree over the ranks in bit-reversed
// order.
template <class F>
class RankSum {
 public:
  RankSum(const long long* arrays, int ranks) : arrays_(arrays), ranks_(ranks) {
    while (leaves_ < ranks) leaves_ *= 2;
  }

  // The result is valid until the next call.
  const F* ofTile(int64_t start, int64_t count) {
    const F* operands[kMaxPartialSums + 1];
    int depth = 0;
    for (int leaf = 0, rank = 0; leaf < leaves_; leaf++) {
      operands[depth++] = rank < ranks_ ? (const F*)arrays_[rank] + start : nullptr;
      int bit = leaves_ / 2;
      for (; rank & bit; bit /= 2) {
        rank ^= bit;
        const F* upper = operands[--depth];
        if (upper != nullptr) {
          operands[depth - 1] = add(partial_[depth - 1], operands[depth - 1], upper, count);
        }
      }
      rank |= bit;
    }
    return operands[0];
  }

 private:
  static const F* add(F* target, const F* a, const F* b, int64_t count) {
#pragma GCC ivdep
    for (int64_t i = 0; i < count; i++) target[i] = a[i] + b[i];
    return target;
  }

  alignas(64) F partial_[kMaxPartialSums][kTile];
  const long long* arrays_;
  int ranks_;
  int leaves_ = 1;
};

template <class F>
double sumOfSquares(const long long* arrays, int ranks, int64_t start, int64_t count, F* target) {
  RankSum<F> sums(arrays, ranks);
  double lanes[kLanes] = {};
  for (int64_t at = start; at < start + count; at += kTile) {
    int64_t length = std::min(kTile, start + count - at);
    const F* sum = sums.ofTile(at, length);
    int64_t i = 0;
    for (; i + kLanes <= length; i += kLanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; lane++) {
        lanes[lane] += double(sum[i + lane]) * double(sum[i + lane]);
      }
    }
    for (; i < length; i++) lanes[i % kLanes] += double(sum[i]) * double(sum[i]);
    if (target != nullptr && target + at != sum) std::memcpy(target + at, sum, length * sizeof(F));
  }
  double total = 0;
  for (double lane : lanes) total += lane;
  return total;
}

// The state of a weight whose gradient stays zero decays into subnormal numbers and never leaves
// them, and arithmetic on those is many times slower. So tiny state becomes zero. The processor's
// own mode for this is not used, since it differs between x86 and ARM.
template <class F>
inline F flushBelow(F least, F x) {
  return canonical(std::abs(x) < least ? F(0) : x);
}

template <class F, Kernel kKernel>
inline void updatesOfTile(Coefficients<F> c, const F* sums, const F* weights, F* ms, F* vs,
                          int64_t count, F* updates) {
  constexpr F kLeastV = std::numeric_limits<F>::min();
  // The margin keeps the product of m and a learning rate normal too.
  constexpr F kLeastM = kLeastV / std::numeric_limits<F>::epsilon();
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    F w = weights[i];
    F g = sums[i] * c.scale;
    g = g > c.limit ? c.limit : g;
    g = g < -c.limit ? -c.limit : g;
    g += c.l2 * w + (w == 0 ? F(0) : std::copysign(F(1), w) * c.l1);
    F root = 1;
    if constexpr (kKernel != kPlain && kKernel != kMomentum) {
      vs[i] = flushBelow(kLeastV, c.keepV * vs[i] + c.addV * (g * g));
      root = std::sqrt(vs[i]) + c.epsilon;
    }
    F u;
    if constexpr (kKernel == kPlain || kKernel == kScaled) {
      u = c.rate * g / root;
    } else {
      F m = c.keepM * ms[i] + c.addM * (kKernel == kScaledMomentum ? g / root : g);
      ms[i] = m = flushBelow(kLeastM, m);
      u = kKernel == kMomentum ? c.rate * m + c.direct * g
          : kKernel == kAdam   ? c.rate * m / root
                               : c.rate * m;
    }
    updates[i] = canonical(u + c.decay * w);
  }
}

// The arguments of UpdateKernels.update.
struct Update {
  int kernel;
  const double* coefficients;
  const long long* gradients;
  int ranks;
  const long long* weights;
  int copies;
  int64_t start, count, m, v;

  template <class F, Kernel kKernel>
  void run() const {
    Coefficients<F> c(coefficients);
    RankSum<F> sums(gradients, ranks);
    alignas(64) F updates[kTile];
    for (int64_t done = 0; done < count; done += kTile) {
      int64_t at = start + done;
      int64_t length = std::min(kTile, count - done);
      F* own = (F*)weights[0] + at;
      updatesOfTile<F, kKernel>(c, sums.ofTile(at, length), own, (F*)(m + done * sizeof(F)),
                                (F*)(v + done * sizeof(F)), length, updates);
      if (copies == 0) {
        std::memcpy((F*)gradients[0] + at, updates, length * sizeof(F));
        continue;
      }
      for (int64_t i = 0; i < length; i++) own[i] = canonical(own[i] - updates[i]);
      for (int copy = 1; copy < copies; copy++) {
        std::memcpy((F*)weights[copy] + at, own, length * sizeof(F));
      }
    }
  }

  template <class F>
  void run() const {
    switch (kernel) {
      case kPlain: return run<F, kPlain>();
      case kMomentum: return run<F, kMomentum>();
      case kAdam: return run<F, kAdam>();
      case kScaled: return run<F, kScaled>();
      default: return run<F, kScaledMomentum>();
    }
  }
};

// Flattening inlines all that the work calls, which compiles it for the function's instruction set.
#ifdef __x86_64__
template <class Work>
__attribute__((flatten, target("avx2"))) auto withAvx2(Work work) {
  return work();
}

template <class Work>
__attribute__((flatten, target("avx512f,avx512dq,avx512vl,prefer-vector-width=512"))) auto
withAvx512(Work work) {
  return work();
}
#endif

template <class Work>
__attribute__((flatten)) auto with([[maybe_unused]] int set, Work work) {
#ifdef __x86_64__
  if (set == 2) return withAvx512(work);
  if (set == 1) return withAvx2(work);
#endif
  return work();
}

}  // namespace fused

inline double sumOfSquares(int set, int type, const long long* arrays, int ranks, int64_t start,
                           int64_t count, int64_t target) {
  return fused::with(set, [=] {
    return type == fused::kFloat32
               ? fused::sumOfSquares(arrays, ranks, start, count, (float*)target)
               : fused::sumOfSquares(arrays, ranks, start, count, (double*)target);
  });
}

inline void update(int set, int type, int kernel, const double* coefficients,
                   const long long* gradients, int ranks, const long long* weights, int copies,
                   int64_t start, int64_t count, int64_t m, int64_t v) {
  fused::Update job{kernel, coefficients, gradients, ranks, weights, copies, start, count, m, v};
  fused::with(set, [=] { type == fused::kFloat32 ? job.run<float>() : job.run<double>(); });
}

}  // namespace jccl
