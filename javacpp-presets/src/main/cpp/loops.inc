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
void scale(char* target, const char* source, int64_t count, int ranks) {
  using Stored = typename Type::Stored;
  Share<Type> share(ranks);
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) write<Stored>(target, i, share.of(read<Stored>(source, i)));
}

template <class Type>
void compress(char* wire, char* values, const char* residual, int64_t count, float scale,
              float limit) {
  float inverse = 1 / scale;
#pragma GCC ivdep
  for (int64_t i = 0; i < count; i++) {
    float owed = read<float>(values, i) + read<float>(residual, i);
    float scaled = owed * scale;
    scaled = scaled > limit ? limit : scaled;
    uint16_t sent = Type::store(scaled < -limit ? -limit : scaled);
    write<uint16_t>(wire, i, sent);
    write<float>(values, i, canonical(owed - Type::load(sent) * inverse));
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
                         scale<Type>,
                         sizeof(typename Type::Stored),
                         nullptr,
                         nullptr};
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
