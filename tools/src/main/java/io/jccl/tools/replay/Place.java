package io.jccl.tools.replay;

import java.nio.file.Path;

/** A line of a log. */
record Place(Path file, int line) {
  @Override
  public String toString() {
    return file + ":" + line;
  }
}
