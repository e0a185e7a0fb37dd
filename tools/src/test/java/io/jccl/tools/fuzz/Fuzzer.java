package io.jccl.tools.fuzz;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What Jazzer calls, from {@code .ci/fuzz}. */
public final class Fuzzer {
  private static Parser parser;

  private Fuzzer() {}

  /** Gives each parser a folder with its samples, inside the folder named. */
  public static void main(String[] arguments) throws Exception {
    for (Parser each : Parser.values()) {
      Path folder = Files.createDirectories(Path.of(arguments[0], each.name()));
      List<byte[]> samples = each.samples();
      for (int i = 0; i < samples.size(); i++) {
        Files.write(folder.resolve("sample-" + i), samples.get(i));
      }
    }
  }

  public static void fuzzerInitialize(String[] arguments) {
    parser = Parser.valueOf(arguments[0]);
  }

  public static void fuzzerTestOneInput(byte[] input) throws Exception {
    parser.accepts(input);
  }
}
