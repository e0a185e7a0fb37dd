// The element types, and the arithmetic on one element. Every function is free of branches that
// the compiler cannot turn into selects, so the loops in loops.inc vectorise. The GPU's kernel
// includes this too, and JCCL_ELEMENTWISE says where the functions run.

template <class To, class From>
JCCL_ELEMENTWISE inline To bitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// Processors disagree on which NaN an operation yields, and so do a vector loop and its scalar
// tail. With one NaN, ranks that reduce the same values hold the same bits.
template <class F>
JCCL_ELEMENTWISE inline F canonical(F x) {
  return x != x ? std::numeric_limits<F>::quiet_NaN() : x;
}

// A type has a Stored form in memory and a Value form for arithmetic.
template <class T>
struct Plain {
  using Stored = T;
  using Value = T;
  JCCL_ELEMENTWISE static Value load(Stored x) { return x; }
  JCCL_ELEMENTWISE static Stored store(Value x) {
    if constexpr (std::is_floating_point_v<T>) return canonical(x);
    return x;
  }
};

struct BFloat16 {
  using Stored = uint16_t;
  using Value = float;
  JCCL_ELEMENTWISE static float load(uint16_t x) { return bitCast<float>(uint32_t{x} << 16); }
  JCCL_ELEMENTWISE static uint16_t store(float x) {
    uint32_t bits = bitCast<uint32_t>(canonical(x));
    return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;  // To nearest, ties to even.
  }
};

struct Float16 {
  using Stored = uint16_t;
  using Value = float;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  JCCL_ELEMENTWISE static float load(uint16_t x) {
    int32_t magnitude = x & 0x7fff;
    uint32_t subnormal = bitCast<uint32_t>(float(magnitude) * 0x1p-24f);
    uint32_t widened = (uint32_t(magnitude) << 13) + (magnitude >= 0x7c00 ? 2 * kRebias : kRebias);
    return bitCast<float>((magnitude < 0x0400 ? subnormal : widened) | uint32_t(x & 0x8000) << 16);
  }

  JCCL_ELEMENTWISE static uint16_t store(float x) {
    uint32_t bits = bitCast<uint32_t>(x);
    uint32_t magnitude = bits & 0x7fffffff;
    // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds for us.
    uint32_t subnormal = bitCast<uint32_t>(bitCast<float>(magnitude) + 0.5f) - 0x3f000000;
    uint32_t normal = (magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    uint32_t half = magnitude < 0x38800000 ? subnormal : (normal < 0x7c00 ? normal : 0x7c00);
    return magnitude > 0x7f800000 ? 0x7e00 : half | ((bits >> 16) & 0x8000);
  }
};

// Integers wrap. Signed overflow is undefined, so they are added and multiplied unsigned.
template <class T>
JCCL_ELEMENTWISE inline auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return std::make_unsigned_t<T>(x);
  } else {
    return x;
  }
}

struct Sum {
  template <class T>
  JCCL_ELEMENTWISE static T apply(T a, T b) {
    return T(wrapping(a) + wrapping(b));
  }
};

struct Product {
  template <class T>
  JCCL_ELEMENTWISE static T apply(T a, T b) {
    return T(wrapping(a) * wrapping(b));
  }
};

// As Java's Math.min and Math.max: NaN wins and -0 is below +0, whatever the operands' order.
template <bool kLeast>
struct Extreme {
  template <class T>
  JCCL_ELEMENTWISE static T apply(T a, T b) {
    T picked = (a < b) == kLeast ? a : b;
    if constexpr (std::is_floating_point_v<T>) {
      using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
      Bits x = bitCast<Bits>(a), y = bitCast<Bits>(b);
      picked = a == b ? bitCast<T>(kLeast ? x | y : x & y) : picked;
      picked = (a != a) | (b != b) ? std::numeric_limits<T>::quiet_NaN() : picked;
    }
    return picked;
  }
};

// One rank's share of an average. Integers are divided towards zero; floats are multiplied by
// 1/ranks, rounded to their type.
template <class Type>
struct Share {
  using Stored = typename Type::Stored;
  using Value = typename Type::Value;
  int ranks;
  Value factor;

  JCCL_ELEMENTWISE explicit Share(int count)
      : ranks(count),
        factor(std::is_integral_v<Value> ? 0 : Type::load(Type::store(Value{1} / Value(count)))) {}

  JCCL_ELEMENTWISE Stored of(Stored x) const {
    if constexpr (std::is_integral_v<Value>) {
      using Wide = std::conditional_t<std::is_signed_v<Value>, int64_t, uint64_t>;
      return Stored(Wide{x} / Wide(ranks));
    } else {
      return Type::store(Type::load(x) * factor);
    }
  }
};
