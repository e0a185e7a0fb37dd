package io.jccl.internal.html;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.text.StringEscapeUtils;

/** A piece of markup. Text gets into one only through {@link #of}, which escapes it. */
public final class Html {
  private final String markup;

  private Html(String markup) {
    this.markup = markup;
  }

  /**
   * Fills a template of our own. A value that is neither Html nor a number is text, and is safe
   * between tags or in double quotes.
   */
  public static Html of(String template, Object... values) {
    Object[] safe =
        Arrays.stream(values)
            .map(v -> v instanceof Html || v instanceof Number ? v : escape(v.toString()))
            .toArray();
    return new Html(String.format(Locale.ROOT, template, safe));
  }

  /** Escapes text. A browser would hide control characters, so Unicode's symbols stand for them. */
  private static String escape(String text) {
    var visible = new StringBuilder();
    text.chars().forEach(c -> visible.append((char) (c < ' ' ? '\u2400' + c : c)));
    return StringEscapeUtils.escapeHtml4(visible.toString());
  }

  /** Escapes a message of several lines, for an element whose style keeps white space. */
  public static Html lines(String text) {
    return join(text.lines().map(line -> of("%s", line.replace("\t", "  "))));
  }

  public static Html join(Stream<Html> pieces) {
    return new Html(pieces.map(Html::toString).collect(Collectors.joining("\n")));
  }

  public static Html table(List<?> headings, Stream<List<?>> rows) {
    return of(
        "<div class=\"scroll\"><table><thead>%s</thead><tbody>%s</tbody></table></div>",
        row("<th>%s</th>", headings), join(rows.map(cells -> row("<td>%s</td>", cells))));
  }

  private static Html row(String cell, List<?> values) {
    return of("<tr>%s</tr>", join(values.stream().map(value -> of(cell, value))));
  }

  /** Returns a legend in which the n-th name has the n-th colour of the style sheet. */
  public static Html legend(List<String> names) {
    return of(
        "<p class=\"legend\">%s</p>",
        join(
            IntStream.range(0, names.size())
                .mapToObj(i -> of("<span><i class=\"c%d\"></i>%s</span>", i, names.get(i)))));
  }

  @Override
  public String toString() {
    return markup;
  }
}
