package io.jccl.internal.settings;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.Strings;

/**
 * Finds the settings that one line of a conf file assigns. A shell would end a value at the first
 * space or semicolon, but NCCL's files have both in unquoted values. So a value ends only where a
 * comment or what looks like another variable's assignment begins.
 */
final class ConfLine {
  private static final String EXPORT = "(?:export|declare\\h+-x)\\h++";

  /**
   * Matches the name of a variable. A plain lower-case word does not match, since the value of
   * {@code HCCL_ALGO} has entries such as "reduce=", which must not end that value.
   */
  private static final String VARIABLE = "(?:[A-Z][A-Z0-9]*+|[A-Za-z0-9]*+_\\w*+|spark\\.[\\w.]++)";

  private static final Pattern NAME =
      Pattern.compile("(?:" + EXPORT + ")?([\\w.]++)(?:=|\\h++=\\h*+)");
  private static final Pattern QUOTED = Pattern.compile("\\h*+(?:\"[^\"]*+\"|'[^']*+')");
  private static final Pattern END_OF_VALUE =
      Pattern.compile(
          "(?<=\\h)#.*|(?<![\\h;&,])[\\h;&]++(?:#.*|$|(?=" + EXPORT + "|" + VARIABLE + "=))",
          Pattern.DOTALL);

  /** Matches the shell commands that job scripts have beside their variables, which are skipped. */
  private static final Pattern OTHER_COMMAND =
      Pattern.compile(
          "(?:"
              + EXPORT
              + "\\w++|(?:set\\h++[-+]|ulimit\\h|module\\h|echo\\h)[^;&]*+);?\\h*+(?:#.*)?");

  private static final Pattern WORKING_DIRECTORY =
      Pattern.compile("^(?:`pwd`|\\$\\(pwd\\)|\\$PWD|\\$\\{PWD})(?=/)");
  private static final Pattern DEFAULT_OF_VARIABLE = Pattern.compile("\\$\\{(\\w+):?-([^}]*)}");

  private ConfLine() {}

  /** The line must be trimmed, and must not be a comment. */
  static List<Assignment> parse(String line, String origin) {
    List<Assignment> assignments = new ArrayList<>();
    Matcher name = NAME.matcher(line);
    Matcher quoted = QUOTED.matcher(line);
    Matcher end = END_OF_VALUE.matcher(line);
    int at = 0;
    while (at < line.length()) {
      if (!name.region(at, line.length()).lookingAt()) {
        if (OTHER_COMMAND.matcher(line).region(at, line.length()).matches()) {
          break;
        }
        throw new BadSettingException(
            "%s: expected NAME=value or a # comment, in UTF-8, but found %s"
                .formatted(origin, Settings.quote(line)));
      }
      boolean isQuoted = quoted.region(name.end(), line.length()).lookingAt();
      boolean endsEarly = end.find(isQuoted ? quoted.end() : name.end());
      String value = line.substring(name.end(), endsEarly ? end.start() : line.length());
      Assignment written = new Assignment(keyOf(name.group(1)), value, origin);
      if (written.hasOurPrefix()) {
        assignments.add(new Assignment(written.key(), evaluate(written, name.group(1)), origin));
      }
      at = endsEarly ? end.end() : line.length();
    }
    return assignments;
  }

  private static String keyOf(String name) {
    return name.startsWith("spark.")
        ? name
        : name.toUpperCase(Locale.ROOT).replaceFirst("^NCCL_", "MCCL_");
  }

  private static String evaluate(Assignment assignment, String nameAsWritten) {
    String value = unquote(assignment.text().strip(), assignment.origin());
    // The environment beats a file anyway, so NAME=${NAME:-default} means just NAME=default.
    Matcher fallback = DEFAULT_OF_VARIABLE.matcher(value);
    if (fallback.matches() && fallback.group(1).equals(nameAsWritten)) {
      value = unquote(fallback.group(2), assignment.origin());
    }
    return WORKING_DIRECTORY.matcher(value).replaceFirst(".");
  }

  private static String unquote(String value, String origin) {
    Matcher quoted = QUOTED.matcher(value);
    if (quoted.lookingAt() && value.substring(quoted.end()).matches("(?s)(#.*)?")) {
      return value.substring(1, quoted.end() - 1).strip();
    }
    if (Strings.CS.startsWithAny(value, "\"", "'", "\u201C", "\u2018")) {
      throw new BadSettingException(
          "%s: the value %s needs a pair of plain quotes, or none"
              .formatted(origin, Settings.quote(value)));
    }
    return value;
  }
}
