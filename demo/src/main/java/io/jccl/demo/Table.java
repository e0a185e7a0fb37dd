package io.jccl.demo;

import io.jccl.internal.settings.Settings;
import java.text.Normalizer;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;

/**
 * A file's cells as text, whatever its format.
 *
 * @param rows in one partition, in the file's order, with a cell for each name
 * @param commaMayBeDecimal whether {@code 1,234} could be a fraction in a file of this kind
 */
record Table(List<String> names, JavaRDD<String[]> rows, boolean commaMayBeDecimal) {
  /** The characters to trim: white space, no-break spaces, a byte-order mark, and NUL padding. */
  private static final String PADDING = " \t\r\n\0\u00a0\u202f\u3000\ufeff";

  /**
   * Trims a cell, and spells each accent and space in one way, so that equal text compares equal.
   */
  static String clean(@Nullable String cell) {
    return cell == null
        ? ""
        : Normalizer.normalize(StringUtils.strip(cell, PADDING), Normalizer.Form.NFC)
            .replace('\u00a0', ' ');
  }

  /**
   * Finds the columns of exactly this name or, if there is none, of this name in any letter case.
   */
  static int[] columnsNamed(List<String> names, String name) {
    String wanted = clean(name);
    boolean exact = names.contains(wanted);
    return IntStream.range(0, names.size())
        .filter(i -> exact ? names.get(i).equals(wanted) : names.get(i).equalsIgnoreCase(wanted))
        .toArray();
  }

  static BadTableException noSuchColumn(List<String> names, String name) {
    List<String> quoted = names.stream().filter(n -> !n.isEmpty()).map(Settings::quote).toList();
    return new BadTableException(
        "there is no column %s. Give --label one of the file's column names: %s",
        Settings.quote(name),
        StringUtils.abbreviateMiddle(String.join(", ", quoted), " ... ", 600));
  }
}
