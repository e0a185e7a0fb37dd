package io.jccl.tools.replay;

import java.nio.file.Path;

/** The position of a line in a log file, for messages. */
record LogLine(Path file, int line) {
  @Override
  public String toString() {
    return file + ":" + line;
  }
}
