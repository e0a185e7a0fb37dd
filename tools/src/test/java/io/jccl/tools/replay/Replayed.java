package io.jccl.tools.replay;

import io.jccl.tools.Main;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.Arrays;
import java.util.stream.Stream;

/** What {@code jccl replay} printed, on both streams. */
record Replayed(int status, String output) {
  static Replayed with(Object... arguments) {
    StringWriter output = new StringWriter();
    PrintWriter writer = new PrintWriter(output, true);
    String[] words =
        Stream.concat(Stream.of("replay"), Arrays.stream(arguments).map(Object::toString))
            .toArray(String[]::new);
    int status = Main.commandLine().setOut(writer).setErr(writer).execute(words);
    return new Replayed(status, output.toString());
  }
}
