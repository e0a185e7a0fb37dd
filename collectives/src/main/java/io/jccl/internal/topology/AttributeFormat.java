package io.jccl.internal.topology;

import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The formats that the value of an attribute in a topology file can have. */
enum AttributeFormat {
  VERSION("[12](\\.0)?", "1, or RCCL's 2"),
  INTEGER("-?[0-9]{1,9}", "a whole number"),
  COUNT("[0-9]{1,9}", "a whole number, 0 or more"),
  MASK("(?:0x)?[0-9a-f]+(?:, *[0-9a-f]+)*+", "a hexadecimal mask such as 000000ff,ffff0000"),
  BUS_ID(
      "(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\\.[0-9a-f])", "a bus id such as 0000:3b:00.0"),
  CLASS("0x(?:[0-9a-f]{2}){1,3}", "a PCI class such as 0x030200"),
  TEXT("\\P{Cc}*", "text without control characters");

  final String expected;
  private final Pattern pattern;

  AttributeFormat(String pattern, String expected) {
    this.pattern = Pattern.compile(pattern, Pattern.CASE_INSENSITIVE);
    this.expected = expected;
  }

  /**
   * Spells a value as sysfs would, so that equal values compare equal. It is empty for a bad value.
   */
  Optional<String> normal(String value) {
    Matcher matcher = pattern.matcher(value);
    if (!matcher.matches()) {
      return Optional.empty();
    }
    return Optional.of(
        switch (this) {
          case TEXT -> value;
          case VERSION -> value.substring(0, 1);
          case INTEGER, COUNT -> String.valueOf(Integer.parseInt(value));
          case CLASS -> value.toLowerCase(Locale.ROOT);
          case MASK -> value.toLowerCase(Locale.ROOT).replace("0x", "").replace(" ", "");
          case BUS_ID -> {
            long domain = matcher.group(1) == null ? 0 : Long.parseLong(matcher.group(1), 16);
            yield "%04x:%s".formatted(domain, matcher.group(2).toLowerCase(Locale.ROOT));
          }
        });
  }
}
