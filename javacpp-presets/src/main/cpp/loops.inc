// The kernels of one instruction set. kernels.h includes this once per set, in a namespace of its
// own. Addresses need no alignment. The target may be an operand, but may not partly overlap one.

#define JCCL_ELEMENTWISE
#include "elements.inc"

template <class T>
inline T read(const char* base, int64_t index) {
  T value;
  std::memcpy(&value, base + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
inline void write(char* base, int64_t index, T value) {
  std::memcpy(base + index * sizeof(T), &value, sizeof(T));
}

template <class Type, class Op>
void reduce(char* target, const char* a, const char* b, int64_t count) {
  using Stored = typename Type::Stored;
  int64_t i = 0;
#ifdef JCCL_HAS_F16C
  if constexpr (std::is_same_v<Type, Float16>) {
    for (; i + 8 <= count; i += 8) {
      __m256 x = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(a + 2 * i)));
      __m256 y = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(b + 2 * i)));
      alignas(32) float xs[8], ys[8];
      _mm256_store_ps(xs, x);
      _mm256_store_ps(ys, y);
#pragma GCC unroll 1
      for (int lane = 0; lane < 8; lane++) xs[lane] = canonical(Op::apply(xs[lane], ys[lane]));
      _mm_storeu_si128((__m128i*)(target + 2 * i),
                       _mm256_cvtps_ph(_mm256_load_ps(xs), _MM_FROUND_TO_NEAREST_INT));
    }
  }
#endif
#pragma GCC ivdep
  for (; i < count; i++) {
    auto value = Op::apply(Type::load(read<Stored>(a, i)), Type::load(read<Stored>(b, i)));
    write<Stored>(target, i, Type::store(value));
  }
}

template <class Type>
void accumulate(char* totals, const char* source, int64_t count, bool first) {
  using Mean = WideMean<Type>;
  using Total = typename Mean::Total;
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    Total value = Mean::widen(read<typename Type::Stored>(source, i));
    write<Total>(totals, i, first ? value : read<Total>(totals, i) + value);
  }
}

template <class Type>
void divideTotals(char* target, const char* totals, int64_t count, int operands) {
  using Mean = WideMean<Type>;
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    write(target, i, Mean::divide(read<typename Mean::Total>(totals, i), operands));
  }
}

template <class F>
__attribute__((noinline)) void foldLargeSums(char* target, const char* a, const char* b,
                                             int64_t from, int64_t to, int input, int divisor) {
  using Partial = PartialSum<F>;
  for (int64_t i = from; i < to; i++) {
    F sum = input == 0 ? Partial::fromInput(read<F>(a, i)) : read<F>(a, i);
    if (b != nullptr) {
      sum = Partial::add(sum, input == 1 ? Partial::fromInput(read<F>(b, i)) : read<F>(b, i));
    }
    write<F>(target, i, divisor == 1 ? sum : Partial::divide(sum, divisor));
  }
}

// Data seldom comes near the top of the type's range. A run of elements that does not is plain
// arithmetic, which vectorises and gives the bits that PartialSum would.
template <class F, bool kAdds, class Divide>
void foldSums(char* target, const char* a, const char* b, int64_t count, int input, int divisor,
              Divide divide) {
  using Partial = PartialSum<F>;
  constexpr int64_t kRun = 512 / sizeof(F);
  bool changesNothing = !kAdds && divisor == 1 && target == a;
  auto foldRun = [&](int64_t from, int64_t length) __attribute__((always_inline)) {
    typename Partial::Bits largeness = 0;
    for (int64_t i = 0; i < length; i++) {
      largeness |= Partial::largeness(read<F>(a, from + i));
      if constexpr (kAdds) largeness |= Partial::largeness(read<F>(b, from + i));
    }
    if (largeness & Partial::kSign) {
      foldLargeSums<F>(target, a, b, from, from + length, input, divisor);
    } else if (!changesNothing) {
#pragma GCC ivdep
      for (int64_t i = 0; i < length; i++) {
        F sum = read<F>(a, from + i);
        if constexpr (kAdds) sum += read<F>(b, from + i);
        write<F>(target, from + i, divide(sum));
      }
    }
  };
  int64_t from = 0;
  for (; from + kRun <= count; from += kRun) foldRun(from, kRun);
  foldRun(from, count - from);
}

template <class F, bool kAdds>
void foldSums(char* target, const char* a, const char* b, int64_t count, int input, int divisor) {
  F ranks = F(divisor);
  if ((divisor & (divisor - 1)) == 0) {
    // The reciprocal of a power of two is exact, and multiplying is faster than dividing.
    F factor = 1 / ranks;
    foldSums<F, kAdds>(target, a, b, count, input, divisor, [=](F sum) { return sum * factor; });
  } else {
    foldSums<F, kAdds>(target, a, b, count, input, divisor, [=](F sum) { return sum / ranks; });
  }
}

template <class F>
void foldPartialSums(char* target, const char* a, const char* b, int64_t count, int input,
                     int divisor) {
  if (b == nullptr) {
    foldSums<F, false>(target, a, b, count, input, divisor);
  } else {
    foldSums<F, true>(target, a, b, count, input, divisor);
  }
}

template <class Type>
void compress(char* wire, char* values, const char* residual, int64_t count, float scale,
              float limit) {
  float inverse = 1 / scale;
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    float withResidual = read<float>(values, i) + read<float>(residual, i);
    float scaled = withResidual * scale;
    scaled = scaled > limit ? limit : scaled;
    uint16_t sent = Type::store(scaled < -limit ? -limit : scaled);
    write<uint16_t>(wire, i, sent);
    write<float>(values, i, canonical(withResidual - Type::load(sent) * inverse));
  }
}

template <class Type>
void expand(const char* wire, char* values, char* residual, int64_t count, float scale) {
  float inverse = 1 / scale;
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    write<float>(residual, i, read<float>(values, i));
    write<float>(values, i, canonical(Type::load(read<uint16_t>(wire, i)) * inverse));
  }
}

template <class Type>
constexpr TypeKernels kernelsOf() {
  TypeKernels kernels = {{reduce<Type, Sum>, reduce<Type, Product>, reduce<Type, Extreme<false>>,
                          reduce<Type, Extreme<true>>},
                         sizeof(typename Type::Stored)};
  if constexpr (kHasPartialSums<Type>) {
    kernels.foldPartialSums = foldPartialSums<typename Type::Stored>;
  } else {
    kernels.accumulate = accumulate<Type>;
    kernels.divideTotals = divideTotals<Type>;
  }
  if constexpr (sizeof(typename Type::Stored) == 2) {
    kernels.compress = compress<Type>;
    kernels.expand = expand<Type>;
  }
  return kernels;
}

// Indexed by NCCL's type codes.
constexpr TypeKernels kKernels[] = {kernelsOf<Plain<int8_t>>(),  kernelsOf<Plain<uint8_t>>(),
                                    kernelsOf<Plain<int32_t>>(), kernelsOf<Plain<uint32_t>>(),
                                    kernelsOf<Plain<int64_t>>(), kernelsOf<Plain<uint64_t>>(),
                                    kernelsOf<Float16>(),        kernelsOf<Plain<float>>(),
                                    kernelsOf<Plain<double>>(),  kernelsOf<BFloat16>()};
