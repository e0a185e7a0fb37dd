package io.jccl.tools.replay;

import static io.jccl.internal.settings.Settings.quote;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.StringUtils;

/**
 * The {@code key=value} words after the name of a call. A field that is missing or bad is an {@link
 * IllegalArgumentException}.
 */
final class Fields {
  /**
   * This limit on a count exceeds the length of any real buffer, and is small enough that a sum of
   * counts over all ranks cannot overflow.
   */
  static final long MAX_ELEMENTS = 1L << 47;

  private final Map<String, String> values = new HashMap<>();

  Fields(String words) {
    for (String word : StringUtils.split(words)) {
      String[] sides = word.split("=", 2);
      if (sides.length < 2 || values.put(sides[0], sides[1]) != null) {
        throw new IllegalArgumentException(quote(word) + " is not a new key=value");
      }
    }
  }

  Optional<String> find(String key) {
    return Optional.ofNullable(values.get(key));
  }

  private String text(String key) {
    return find(key).orElseThrow(() -> new IllegalArgumentException(key + "= is missing"));
  }

  int integer(String key, int least, int most) {
    return (int) number(key, text(key), least, most);
  }

  long count(String key) {
    return number(key, text(key), 0, MAX_ELEMENTS);
  }

  long[] counts(String key, long length) {
    String[] items = text(key).split(",", -1);
    if (items.length != length) {
      throw new IllegalArgumentException(
          "%s= needs %s numbers, but has %s".formatted(key, length, items.length));
    }
    return Arrays.stream(items).mapToLong(item -> number(key, item, 0, MAX_ELEMENTS)).toArray();
  }

  private static long number(String key, String text, long least, long most) {
    if (!text.matches("-?\\d{1,18}")
        || Long.parseLong(text) < least
        || Long.parseLong(text) > most) {
      throw new IllegalArgumentException(
          "%s= needs a number from %s to %s, not %s".formatted(key, least, most, quote(text)));
    }
    return Long.parseLong(text);
  }

  /** Returns the choice whose {@code toString} is the field's value. */
  <E> E choice(String key, List<E> choices) {
    String text = text(key);
    return choices.stream()
        .filter(choice -> choice.toString().equals(text))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "%s= needs one of %s, not %s".formatted(key, choices, quote(text))));
  }
}
