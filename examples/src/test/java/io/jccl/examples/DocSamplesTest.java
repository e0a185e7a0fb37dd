package io.jccl.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DocSamplesTest {
  private static final Path FRAME = Path.of("src/test/resources/Sample.java.txt");
  private static final Pattern SAMPLE = Pattern.compile("(?ms)^ *```java\n(.*?)^ *```");

  /** An error names the page and the line on which its sample starts, as in api_md_7. */
  @Test
  void everyJavaSampleCompiles(@TempDir Path folder) throws IOException {
    List<String> sources = new ArrayList<>();
    try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
      Stream<Path> pages = docs.filter(file -> file.toString().endsWith(".md"));
      for (Path page : Stream.concat(Stream.of(Path.of("../README.md")), pages).toList()) {
        sources.addAll(writeSamplesOf(page, folder));
      }
    }
    assertThat(sources).hasSizeGreaterThan(5);

    var errors = new ByteArrayOutputStream();
    String[] arguments =
        Stream.concat(Stream.of("-proc:none", "-encoding", "UTF-8"), sources.stream())
            .toArray(String[]::new);
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, errors, errors, arguments))
        .as("Names that a sample takes for granted go in %s.%n%s", FRAME, errors.toString(UTF_8))
        .isZero();
  }

  private static List<String> writeSamplesOf(Path page, Path folder) throws IOException {
    String text = Files.readString(page);
    List<String> files = new ArrayList<>();
    for (Matcher sample = SAMPLE.matcher(text); sample.find(); ) {
      long line = text.substring(0, sample.start(1)).lines().count() + 1;
      String name = page.getFileName().toString().replaceAll("\\W", "_") + "_" + line;
      String source =
          Files.readString(FRAME)
              .replace("class Sample", "class " + name)
              .replace("/* sample */", sample.group(1));
      files.add(Files.writeString(folder.resolve(name + ".java"), source).toString());
    }
    return files;
  }
}
