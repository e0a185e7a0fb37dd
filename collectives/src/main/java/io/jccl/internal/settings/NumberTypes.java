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

  /** A number outside the range is clamped to it, but one below {@code lowest} is an error. */
  static ValueType<Integer> clamped(long lowest, int least, int most) {
    return lenient(
        ValueType.integer(least, most),
        number -> number < lowest ? Optional.empty() : clamp(number, least, most));
  }

  static ValueType<Long> clampedBytes(long least, long most) {
    ValueType<Long> anySize = ValueType.bytes(0, Long.MAX_VALUE);
    return lenient(ValueType.bytes(least, most), number -> Optional.empty())
        .correcting(
            text ->
                text.isEmpty()
                    ? Optional.empty()
                    : clamp(anySize.parser().apply(text), least, most));
  }

  private static Optional<Correction> clamp(long number, long least, long most) {
    long used = Math.max(least, Math.min(most, number));
    return used == number
        ? Optional.empty()
        : Correction.withWarning("is outside %d to %d".formatted(least, most), used);
  }

  /**
   * Returns the type of a field in InfiniBand's packet headers. Its values are identifiers and not
   * amounts, so one that is too large is masked to the field's bits and not clamped.
   */
  static ValueType<Integer> bitField(int bits) {
    int most = (1 << bits) - 1;
    return lenient(
        ValueType.integer(0, most),
        number -> {
          if (number == -1) {
            return Correction.silent("");
          }
          return number > most
              ? Correction.withWarning(
                  "does not fit the field's %d bits".formatted(bits), number & most)
              : Optional.empty();
        });
  }

  /**
   * Returns the type of an index into a port's GID table. NCCL takes any negative one as automatic.
   */
  static ValueType<Integer> gidIndex() {
    return ValueType.integer(-1, 255)
        .correcting(NumberTypes::inDecimal)
        .correcting(text -> text.matches("-[1-9]\\d*") ? Correction.silent(-1) : Optional.empty());
  }

  /** Returns the type of the threads per GPU block, for which NCCL takes any multiple of 32. */
  static ValueType<Integer> blockThreads() {
    return lenient(
        ValueType.oneOf(List.of(64, 128, 256, 512)),
        number -> {
          long used = Long.highestOneBit(Math.max(64, Math.min(512, number)));
          return number == used || number < 0
              ? Optional.empty()
              : Correction.withWarning("is not 64, 128, 256 or 512", used);
        });
  }

  /** Returns the type of a switch that NCCL takes as on for any number but 0. */
  static ValueType<Boolean> onUnlessZero() {
    return toggle("NCCL takes that as on", 1);
  }

  /** Returns the type of a switch that NCCL takes as on for 1 alone. */
  static ValueType<Boolean> onIfOne() {
    return toggle("NCCL takes that as off", 0);
  }

  private static ValueType<Boolean> toggle(String reading, int used) {
    return lenient(
        ValueType.toggle(),
        number ->
            number == 0 || number == 1
                ? Correction.silent(number)
                : Correction.withWarning("is neither 0 nor 1, and " + reading, used));
  }

  /** Reads a number as NCCL does, and then lets {@code replace} pick another. */
  private static <T> ValueType<T> lenient(
      ValueType<T> type, LongFunction<Optional<Correction>> replace) {
    return type.correcting(NumberTypes::inDecimal)
        .correcting(
            text -> {
              if (!ValueType.isInteger(text)) {
                return Optional.empty();
              }
              long number = Long.decode(text);
              return number == NCCL_UNSET ? Correction.silent("") : replace.apply(number);
            });
  }

  private static Optional<Correction> inDecimal(String text) {
    if (text.matches("0+[0-7]")) {
      return Correction.silent(Long.parseLong(text));
    }
    if (text.matches("0[0-7]{2,18}")) {
      return Correction.withWarning("is octal to NCCL", Long.parseLong(text, 8));
    }
    // Templates and YAML write whole numbers as 22.0.
    return text.matches("-?\\d+\\.0+")
        ? Correction.silent(text.substring(0, text.indexOf('.')))
        : Optional.empty();
  }
}
