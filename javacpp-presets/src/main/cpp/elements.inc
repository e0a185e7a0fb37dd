// The element types, and the arithmetic on one element. Apart from PartialSum's, every function is
// free of branches that the compiler cannot turn into selects, so the loops in loops.inc vectorise.
// The GPU's kernel includes this too, and JCCL_ELEMENTWISE says where the functions run.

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

// Minimum and maximum follow Java's Math.min and Math.max: NaN wins and -0 is below +0, whatever
// the order of the operands.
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

// The mean of integers or of 16-bit floats. One operation sees all its operands, so their sum can
// be kept in a wider type: exactly for integers, and with 53 bits for floats.
template <class Type>
struct WideMean {
  using Stored = typename Type::Stored;
  using Integer = std::conditional_t<sizeof(Stored) == 1, int32_t,
                                     std::conditional_t<sizeof(Stored) == 4, int64_t, __int128>>;
  using Total = std::conditional_t<std::is_integral_v<typename Type::Value>, Integer, double>;

  JCCL_ELEMENTWISE static Total widen(Stored x) { return Type::load(x); }

  // Integers are divided towards zero.
  JCCL_ELEMENTWISE static Stored divide(Total total, int operands) {
    return Type::store(typename Type::Value(total / operands));
  }
};

// A partial sum of float32 or float64 values on the way to their mean. It has the width of the
// type, so any algorithm can carry it, yet the sum of 2^15 finite values does not overflow it.
// Dividing the inputs first would avoid the overflow too, but would turn tiny values into zero.
//
// A binade is the range of floats with one exponent. Below the top 16 binades a partial sum is the
// plain number. The bit patterns of those 16 binades stand for 32, with one bit less of precision.
// Infinities and NaN are themselves.
template <class F>
struct PartialSum {
  using Bits = std::conditional_t<sizeof(F) == 4, uint32_t, uint64_t>;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(F) - 1);
  static constexpr Bits kBinade = Bits{1} << (std::numeric_limits<F>::digits - 1);
  static constexpr Bits kInfinity = kSign - kBinade;
  static constexpr Bits kFirstCoded = kInfinity - 16 * kBinade;
  // Large sums are computed in units of kUnit, in which kFirstCoded has these bits.
  static constexpr Bits kFirstCodedInUnits = kFirstCoded - 16 * kBinade;
  static constexpr F kUnit = 0x1p16;

  // The sign bit of the result is clear if x and its sum with any other such x are plain numbers.
  JCCL_ELEMENTWISE static Bits largeness(F x) {
    return magnitude(x) + (kSign - (kFirstCoded - kBinade));
  }

  JCCL_ELEMENTWISE static F fromInput(F x) {
    return magnitude(x) < kFirstCoded ? x : fromUnits(x / kUnit);
  }

  JCCL_ELEMENTWISE static F add(F a, F b) {
    if (((largeness(a) | largeness(b)) & kSign) == 0) return a + b;
    return fromUnits(toUnits(a) + toUnits(b));
  }

  JCCL_ELEMENTWISE static F divide(F sum, int ranks) {
    if (magnitude(sum) < kFirstCoded || magnitude(sum) >= kInfinity) {
      return canonical(sum / F(ranks));
    }
    // Rounding can carry the mean of the largest numbers just past the largest.
    F mean = toUnits(sum) / F(ranks) * kUnit;
    return magnitude(mean) < kInfinity ? mean : withSignOf(sum, kInfinity - 1);
  }

  JCCL_ELEMENTWISE static Bits magnitude(F x) { return bitCast<Bits>(x) & ~kSign; }

  JCCL_ELEMENTWISE static F withSignOf(F x, Bits bits) {
    return bitCast<F>(bits | (bitCast<Bits>(x) & kSign));
  }

  JCCL_ELEMENTWISE static F toUnits(F sum) {
    Bits bits = magnitude(sum);
    if (bits < kFirstCoded || bits >= kInfinity) return sum / kUnit;
    return withSignOf(sum, kFirstCodedInUnits + 2 * (bits - kFirstCoded));
  }

  JCCL_ELEMENTWISE static F fromUnits(F units) {
    Bits bits = magnitude(units);
    if (bits < kFirstCodedInUnits || bits >= kInfinity) return canonical(units * kUnit);
    Bits above = bits - kFirstCodedInUnits;
    return withSignOf(units, kFirstCoded + ((above + (above >> 1 & 1)) >> 1));  // Ties go to even.
  }
};

template <class Type>
constexpr bool kHasPartialSums = std::is_floating_point_v<typename Type::Stored>;
