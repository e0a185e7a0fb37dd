package io.jccl.internal.settings;

import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;

/**
 * The types of the numbers and switches that JCCL shares with NCCL and MCCL. Those libraries run
 * with any number, so sites' files hold many that are out of range. These types load such a number
 * with a warning, and refuse only what is no number at all or has no evident meaning.
 */
final class NumberTypes {
  /** Many of NCCL's settings have this default, which stands for "automatic". */
  private static final long NCCL_UNSET = -2;

  private NumberTypes() {}

  /** A number outside the range counts as the nearest end, unless it is below {@code lowest}. */
  static ValueType<Integer> clamped(long lowest, int least, int most) {
    return lenient(
        ValueType.integer(least, most),
        number -> number < lowest ? Optional.empty() : clamp(number, least, most));
  }

  static ValueType<Long> clampedBytes(long least, long most) {
    ValueType<Long> anySize = ValueType.bytes(0, Long.MAX_VALUE);
    return lenient(ValueType.bytes(least, most), number -> Optional.empty())
        .substituting(
            text ->
                text.isEmpty()
                    ? Optional.empty()
                    : clamp(anySize.parser().apply(text), least, most));
  }

  private static Optional<Substitute> clamp(long number, long least, long most) {
    long used = Math.max(least, Math.min(most, number));
    return used == number
        ? Optional.empty()
        : Substitute.because("is outside %d to %d".formatted(least, most), used);
  }

  /** A field of InfiniBand's headers. Its values are labels, so the nearest one means nothing. */
  static ValueType<Integer> bitField(int bits) {
    int most = (1 << bits) - 1;
    return lenient(
        ValueType.integer(0, most),
        number -> {
          if (number == -1) {
            return Substitute.spelled("");
          }
          return number > most
              ? Substitute.because(
                  "does not fit the field's %d bits".formatted(bits), number & most)
              : Optional.empty();
        });
  }

  /** An index into a port's table, for which NCCL takes every negative number as automatic. */
  static ValueType<Integer> gidIndex() {
    return ValueType.integer(-1, 255)
        .substituting(NumberTypes::inDecimal)
        .substituting(
            text -> text.matches("-[1-9]\\d*") ? Substitute.spelled(-1) : Optional.empty());
  }

  /** Threads per GPU block, of which NCCL takes any multiple of 32. */
  static ValueType<Integer> blockThreads() {
    return lenient(
        ValueType.oneOf(List.of(64, 128, 256, 512)),
        number -> {
          long used = Long.highestOneBit(Math.max(64, Math.min(512, number)));
          return number == used || number < 0
              ? Optional.empty()
              : Substitute.because("is not 64, 128, 256 or 512", used);
        });
  }

  /** A switch that NCCL takes as on for any number but 0. */
  static ValueType<Boolean> onUnlessZero() {
    return toggle("NCCL takes that as on", 1);
  }

  /** A switch that NCCL takes as on for 1 alone. */
  static ValueType<Boolean> onIfOne() {
    return toggle("NCCL takes that as off", 0);
  }

  private static ValueType<Boolean> toggle(String reading, int used) {
    return lenient(
        ValueType.toggle(),
        number ->
            number == 0 || number == 1
                ? Substitute.spelled(number)
                : Substitute.because("is neither 0 nor 1, and " + reading, used));
  }

  /** Reads a number as NCCL does, and then lets {@code replace} pick another. */
  private static <T> ValueType<T> lenient(
      ValueType<T> type, LongFunction<Optional<Substitute>> replace) {
    return type.substituting(NumberTypes::inDecimal)
        .substituting(
            text -> {
              if (!ValueType.isInteger(text)) {
                return Optional.empty();
              }
              long number = Long.decode(text);
              return number == NCCL_UNSET ? Substitute.spelled("") : replace.apply(number);
            });
  }

  private static Optional<Substitute> inDecimal(String text) {
    if (text.matches("0+[0-7]")) {
      return Substitute.spelled(Long.parseLong(text));
    }
    if (text.matches("0[0-7]{2,18}")) {
      return Substitute.because("is octal to NCCL", Long.parseLong(text, 8));
    }
    // Templates and YAML write whole numbers as 22.0.
    return text.matches("-?\\d+\\.0+")
        ? Substitute.spelled(text.substring(0, text.indexOf('.')))
        : Optional.empty();
  }
}
