package io.jccl.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

/** Captures what is printed, which is where JCCL logs by default. */
public final class StandardOutput {
  private StandardOutput() {}

  public static String of(Runnable work) {
    PrintStream original = System.out;
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    System.setOut(new PrintStream(output, true, UTF_8));
    try {
      work.run();
    } finally {
      System.setOut(original);
    }
    return output.toString(UTF_8);
  }
}
