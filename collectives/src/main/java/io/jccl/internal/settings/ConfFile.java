package io.jccl.internal.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.Strings;

/** Reads a file of {@code NAME=value} lines, as people write them for a shell or for NCCL. */
final class ConfFile {
  private static final int MAX_BYTES = 1 << 20;

  private ConfFile() {}

  /** Returns the assignments to JCCL's settings, and skips the variables of other programs. */
  static List<Assignment> read(String file) {
    List<Assignment> assignments = new ArrayList<>();
    List<String> lines = Strings.CS.removeStart(textOf(file), "\uFEFF").lines().toList();
    StringBuilder line = new StringBuilder();
    int first = 1;
    for (int number = 1; number <= lines.size(); number++) {
      String part = lines.get(number - 1).replace('\u00A0', ' ').strip();
      if (!part.startsWith("#")) {
        boolean indented = !lines.get(number - 1).startsWith(part);
        line.append(indented ? " " : "").append(Strings.CS.removeEnd(part, "\\"));
      }
      // As in a shell, a backslash at its end joins a line to the next.
      if (part.startsWith("#") || !part.endsWith("\\") || number == lines.size()) {
        assignments.addAll(ConfLine.parse(line.toString().strip(), file + ":" + first));
        line.setLength(0);
        first = number + 1;
      }
    }
    return assignments;
  }

  private static String textOf(String file) {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(Path.of(file))) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (IOException | InvalidPathException e) {
      throw new BadSettingException("Cannot read the conf file %s: %s".formatted(file, e));
    }
    if (bytes.length > MAX_BYTES) {
      throw new BadSettingException("The conf file %s is over the limit of 1 MiB".formatted(file));
    }
    return new String(bytes, UTF_8);
  }
}
