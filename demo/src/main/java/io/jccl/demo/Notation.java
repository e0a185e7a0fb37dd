package io.jccl.demo;

import java.text.Normalizer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The two ways in which people write numbers. All the numbers of a file must use the same one. */
enum Notation {
  /** As in 1,234.5 */
  POINT('.', ','),
  /** As in 1.234,5 */
  COMMA(',', '.');

  private final Pattern number;

  Notation(char decimalMark, char groupMark) {
    String whole = "[1-9]\\d{0,2}(?:[%c '\u2019]\\d{3})+|\\d*".formatted(groupMark);
    number =
        Pattern.compile(
            "([-+\u2212]?)(?=[%2$c]?\\d)(%1$s)(?:[%2$c](\\d*))?([eE][-+]?\\d+)?"
                .formatted(whole, decimalMark));
  }

  /** Returns NaN if the text is no number in this notation, or if it does not fit a float. */
  double parse(String text) {
    Matcher parts = number.matcher(Normalizer.normalize(text, Normalizer.Form.NFKC));
    if (!parts.matches()) {
      return Double.NaN;
    }
    var plain = new StringBuilder(parts.group(1).replace('\u2212', '-'));
    parts.group(2).chars().filter(Character::isDigit).forEach(plain::appendCodePoint);
    plain.append('.').append(parts.group(3) == null ? "" : parts.group(3));
    double value = Double.parseDouble(plain + (parts.group(4) == null ? "" : parts.group(4)));
    return Float.isFinite((float) value) ? value : Double.NaN;
  }
}
