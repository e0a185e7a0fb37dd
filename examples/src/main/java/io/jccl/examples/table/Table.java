package io.jccl.examples.table;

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
  /** White space, with the no-break kinds, the byte-order mark and the NUL that pads exports. */
  private static final String PADDING = " \t\r\n\0\u00a0\u202f\u3000\ufeff";

  /** The text without padding, and with each accent and space spelled one way. */
  static String clean(@Nullable String cell) {
    return cell == null
        ? ""
        : Normalizer.normalize(StringUtils.strip(cell, PADDING), Normalizer.Form.NFC)
            .replace('\u00a0', ' ');
  }

  /** The columns of exactly this name, or failing that, of this name in another letter case. */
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
