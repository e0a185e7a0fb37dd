package io.jccl.internal.settings;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.EnumUtils;

/**
 * What a setting accepts.
 *
 * @param accepted completes the sentence "Expected ..."
 * @param parser throws {@link IllegalArgumentException}, with a message if it can add a detail
 */
public record ValueType<T>(String accepted, Function<String, T> parser) {
  private static final Pattern SIZE =
      Pattern.compile("(?:0x(\\p{XDigit}+)|(0|[1-9]\\d*) ?(?:([kmg])i?)?b?)");

  static ValueType<Boolean> toggle() {
    return new ValueType<>(
        "0, 1, true or false",
        text ->
            switch (text.toLowerCase(Locale.ROOT)) {
              case "1", "true" -> true;
              case "0", "false" -> false;
              default -> throw new IllegalArgumentException();
            });
  }

  /** Sizes in powers of 1024. A leading zero is refused, since NCCL would read it as octal. */
  public static ValueType<Long> bytes(long least, long most) {
    return new ValueType<>(
        "a size from %d to %d bytes, with K, M or G if you like".formatted(least, most),
        text -> {
          Matcher size = SIZE.matcher(text.toLowerCase(Locale.ROOT));
          require(size.matches());
          int shift = size.group(3) == null ? 0 : 10 * ("kmg".indexOf(size.group(3)) + 1);
          BigInteger bytes =
              size.group(1) != null
                  ? new BigInteger(size.group(1), 16)
                  : new BigInteger(size.group(2)).shiftLeft(shift);
          require(bytes.bitLength() < 64 && bytes.longValue() >= least);
          require(bytes.longValue() <= most);
          return bytes.longValue();
        });
  }

  static ValueType<Duration> wholeSeconds(long least, long most) {
    return seconds("whole seconds from %d to %d".formatted(least, most), "\\d{1,10}", least, most);
  }

  static ValueType<Duration> seconds(long most) {
    String accepted = "seconds from 0 to %d, with at most two decimals".formatted(most);
    return seconds(accepted, "\\d{1,10}(\\.\\d{1,2})?", 0, most);
  }

  private static ValueType<Duration> seconds(String accepted, String form, long least, long most) {
    return new ValueType<>(
        accepted,
        text -> {
          require(text.matches(form));
          long millis = new BigDecimal(text).movePointRight(3).longValueExact();
          require(millis >= least * 1000 && millis <= most * 1000);
          return Duration.ofMillis(millis);
        });
  }

  /** One of an enum's constants, in any letter case. */
  static <E extends Enum<E>> ValueType<E> oneOf(Class<E> choices) {
    return new ValueType<>(
        "one of "
            + String.join(", ", EnumUtils.getEnumList(choices).stream().map(E::toString).toList()),
        text -> {
          E choice = EnumUtils.getEnumIgnoreCase(choices, text);
          require(choice != null);
          return choice;
        });
  }

  static ValueType<String> text(String accepted, int mostChars) {
    return new ValueType<>(
        "%s of at most %d characters".formatted(accepted, mostChars),
        text -> {
          require(text.length() <= mostChars && text.chars().noneMatch(Character::isISOControl));
          return text;
        });
  }

  /** The same type for a setting that has no default. */
  ValueType<Optional<T>> optional() {
    return new ValueType<>(
        accepted, text -> text.isEmpty() ? Optional.empty() : Optional.of(parser.apply(text)));
  }

  private static void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException();
    }
  }
}
