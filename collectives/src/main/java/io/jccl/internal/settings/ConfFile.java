package io.jccl.internal.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.Strings;

/** Reads a file of {@code NAME=value} lines, as people write them for a shell or for NCCL. */
final class ConfFile {
  private static final int MOST_BYTES = 1 << 20;

  private static final Pattern ASSIGNMENT =
      Pattern.compile("(?:export\\h+)?([\\w.]+)\\h*=(.*)", Pattern.DOTALL);
  private static final Pattern QUOTED = Pattern.compile("([\"'])(.*?)\\1\\h*(?:#.*)?");
  private static final Pattern COMMENT = Pattern.compile("\\h#");
  private static final Pattern WORKING_DIRECTORY =
      Pattern.compile("^(?:`pwd`|\\$\\(pwd\\)|\\$PWD|\\$\\{PWD})(?=/)");

  private ConfFile() {}

  static List<Assignment> read(String file) {
    List<Assignment> assignments = new ArrayList<>();
    List<String> lines = Strings.CS.removeStart(textOf(file), "\uFEFF").lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i).replace('\u00A0', ' ').strip();
      if (!line.isEmpty() && !line.startsWith("#")) {
        assignments.add(parse(line, file + ":" + (i + 1)));
      }
    }
    return assignments;
  }

  private static String textOf(String file) {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(Path.of(file))) {
      bytes = in.readNBytes(MOST_BYTES + 1);
    } catch (IOException | InvalidPathException e) {
      throw new BadSettingException("Cannot read the conf file %s: %s".formatted(file, e));
    }
    if (bytes.length > MOST_BYTES) {
      throw new BadSettingException("The conf file %s is over the limit of 1 MiB".formatted(file));
    }
    return new String(bytes, UTF_8);
  }

  private static Assignment parse(String line, String origin) {
    Matcher assignment = ASSIGNMENT.matcher(line);
    if (!assignment.matches()) {
      throw new BadSettingException(
          "%s: expected NAME=value or a # comment, in UTF-8, but found %s"
              .formatted(origin, Settings.quote(line)));
    }
    String key = assignment.group(1);
    if (!key.startsWith("spark.")) {
      key = key.toUpperCase(Locale.ROOT).replaceFirst("^NCCL_", "MCCL_");
    }
    String value = unquote(assignment.group(2), origin);
    return new Assignment(key, WORKING_DIRECTORY.matcher(value).replaceFirst("."), origin);
  }

  private static String unquote(String value, String origin) {
    Matcher quoted = QUOTED.matcher(value.strip());
    if (quoted.matches()) {
      return quoted.group(2).strip();
    }
    if (Strings.CS.startsWithAny(value.strip(), "\"", "'", "\u201C", "\u2018")) {
      throw new BadSettingException(
          "%s: the value %s needs a pair of plain quotes, or none"
              .formatted(origin, Settings.quote(value)));
    }
    return COMMENT.split(value, 2)[0].strip();
  }
}
