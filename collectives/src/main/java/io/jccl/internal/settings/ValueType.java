package io.jccl.internal.settings;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;

/**
 * The type of a setting's value: what it accepts, and how it is parsed.
 *
 * @param accepted completes the sentence "Expected ..."
 * @param parser throws {@link IllegalArgumentException}, with a message if it can add a detail
 * @param caution completes the warning "NAME=text ..." for a valid text that will not do what it
 *     seems to
 * @param correction rewrites a text that is invalid, but has a clear meaning, before the parser
 *     sees it. It may throw as the parser does.
 */
public record ValueType<T>(
    String accepted,
    Function<String, T> parser,
    Function<String, Optional<String>> caution,
    Function<String, Optional<Correction>> correction) {
  private static final Pattern INTEGER =
      Pattern.compile("[-+]?(?:0[xX]\\p{XDigit}{1,15}|0|[1-9]\\d{0,17})");

  /** Matches a placeholder that a shell or a template engine was meant to expand. */
  private static final Pattern UNEXPANDED =
      Pattern.compile("^~|`[^`]*`|\\$\\w+|\\$[({][^)}]*[)}]|\\{\\{[^}]*}}");

  private static final Pattern HOST_NAME =
      Pattern.compile("`hostname`|\\$\\(hostname\\)|\\$\\{HOSTNAME}|\\$HOSTNAME\\b");

  private static final Pattern SIZE =
      Pattern.compile("(?:0x(\\p{XDigit}+)|(0|[1-9]\\d*) ?(?:([kmg])i?)?b?)");

  ValueType(String accepted, Function<String, T> parser) {
    this(accepted, parser, text -> Optional.empty());
  }

  ValueType(
      String accepted, Function<String, T> parser, Function<String, Optional<String>> caution) {
    this(accepted, parser, caution, text -> Optional.empty());
  }

  /** Adds a correction, which sees the result of the earlier ones. */
  ValueType<T> correcting(Function<String, Optional<Correction>> next) {
    return new ValueType<>(
        accepted,
        parser,
        caution,
        text ->
            correction
                .apply(text)
                .map(first -> next.apply(first.text()).map(first::then).orElse(first))
                .or(() -> next.apply(text)));
  }

  /** Accepts each of the other words, in any letter case, as an alias of the given text. */
  ValueType<T> alias(String text, String... others) {
    return correcting(
        given -> Strings.CI.equalsAny(given, others) ? Correction.silent(text) : Optional.empty());
  }

  /** Like {@link #alias}, but with a warning, for words that mean only nearly the same. */
  ValueType<T> approximateAlias(String text, String reason, String... others) {
    return correcting(
        given ->
            Strings.CI.equalsAny(given, others)
                ? Correction.withWarning(reason, text)
                : Optional.empty());
  }

  /**
   * Rewrites a shell's expressions for the host's name, such as {@code $HOSTNAME}, to {@code %h}.
   */
  ValueType<T> withHostName() {
    return correcting(text -> Correction.silent(HOST_NAME.matcher(text).replaceAll("%h")));
  }

  static ValueType<Integer> integer(int least, int most) {
    return new ValueType<>(
        most == Integer.MAX_VALUE
            ? "a whole number of %d or more".formatted(least)
            : "a whole number from %d to %d".formatted(least, most),
        text -> {
          long number = number(text);
          require(number >= least && number <= most);
          return (int) number;
        });
  }

  private static long number(String text) {
    if (text.matches("0\\d+")) {
      throw new IllegalArgumentException("a leading zero would mean octal, so leave it out");
    }
    require(isInteger(text));
    return Long.decode(text);
  }

  static boolean isInteger(String text) {
    return INTEGER.matcher(text).matches();
  }

  static ValueType<Boolean> toggle() {
    return new ValueType<>(
        "0, 1, true or false",
        text ->
            switch (text.toLowerCase(Locale.ROOT)) {
              case "1", "true", "yes", "y", "on" -> true;
              case "0", "false", "no", "n", "off" -> false;
              default -> throw new IllegalArgumentException();
            });
  }

  /** Parses sizes in powers of 1024. A leading zero is refused, since it might mean octal. */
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

  /** Accepts one of the choices, spelled as its {@code toString} but in any letter case. */
  static <E> ValueType<E> oneOf(List<E> choices) {
    return new ValueType<>(
        "one of " + StringUtils.join(choices, ", "),
        text ->
            choices.stream()
                .filter(choice -> choice.toString().equalsIgnoreCase(text))
                .findAny()
                .orElseThrow(IllegalArgumentException::new));
  }

  /**
   * Accepts any name, and warns of one that is not listed. It suits a setting that has no effect.
   */
  static ValueType<String> preferablyOneOf(List<String> names) {
    return new ValueType<>(
        oneOf(names).accepted(),
        text -> text,
        text ->
            names.contains(text)
                ? Optional.empty()
                : Optional.of(
                    "is ignored; the nearest known one is " + Spelling.nearest(text, names)));
  }

  static ValueType<String> path() {
    return text("a path", 4096);
  }

  static ValueType<String> text(String accepted, int maxChars) {
    return new ValueType<>(
        "%s of at most %d characters".formatted(accepted, maxChars),
        text -> {
          require(text.length() <= maxChars && text.chars().noneMatch(Character::isISOControl));
          if (text.contains("\uFFFD")) {
            throw new IllegalArgumentException("it has bytes that are not text; use UTF-8");
          }
          return text;
        },
        text ->
            UNEXPANDED
                .matcher(text)
                .results()
                .findFirst()
                .map(part -> Settings.quote(part.group()))
                .map(part -> "is taken as written: nothing expands %s here".formatted(part)));
  }

  <R> ValueType<R> map(Function<T, R> convert) {
    return new ValueType<>(accepted, parser.andThen(convert), caution, correction);
  }

  /** Makes the type optional, for a setting that has no default. */
  ValueType<Optional<T>> optional() {
    return new ValueType<>(
        accepted,
        text -> text.isEmpty() ? Optional.empty() : Optional.of(parser.apply(text)),
        caution,
        correction);
  }

  static void require(boolean condition) {
    if (!condition) {
      throw new IllegalArgumentException();
    }
  }
}
