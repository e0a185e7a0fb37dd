package io.jccl.internal.settings;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The TCP ports to listen on, with both ends included. */
public record PortRange(int first, int last) {
  private static final Pattern FORM = Pattern.compile("(\\d{1,5})(?: *[-:] *(\\d{1,5}))?");

  static final ValueType<PortRange> TYPE =
      new ValueType<>("FIRST-LAST, such as 40000-40099, within 1 to 65535", PortRange::parse);

  private static PortRange parse(String text) {
    Matcher range = FORM.matcher(text);
    ValueType.require(range.matches());
    int first = Integer.parseInt(range.group(1));
    int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
    ValueType.require(1 <= first && first <= last && last <= 65535);
    return new PortRange(first, last);
  }

  @Override
  public String toString() {
    return first + "-" + last;
  }
}
