package io.jccl.distribution;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the docs' samples, and follows their links. */
class DocsTest {
  private static final Pattern IMPORT = Pattern.compile("(?m)^import .*;$");
  private static final Pattern LINK = Pattern.compile("\\]\\(([^)# ]*)(?:#([^)]*))?\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)$");

  @Test
  void everyJavaSampleCompilesWithItsOwnImports(@TempDir Path folder) throws IOException {
    List<String> arguments = new ArrayList<>(List.of("-proc:none", "-encoding", "UTF-8"));
    List<String> sources = writeSamples("java", folder);
    assertThat(sources).hasSizeGreaterThan(5);
    arguments.addAll(sources);

    var errors = new ByteArrayOutputStream();
    var javac = ToolProvider.getSystemJavaCompiler();
    assertThat(javac.run(null, errors, errors, arguments.toArray(String[]::new)))
        .as(errors.toString(UTF_8))
        .isZero();
  }

  @Test
  void everyScalaSampleCompiles(@TempDir Path folder) throws IOException {
    List<String> arguments = new ArrayList<>(List.of("-usejavacp", "-d", folder.toString()));
    List<String> sources = writeSamples("scala", folder);
    assertThat(sources).isNotEmpty();
    arguments.addAll(sources);

    assertThat(scala.tools.nsc.Main.process(arguments.toArray(String[]::new))).isTrue();
  }

  @Test
  void everyLinkLeadsSomewhere() throws IOException {
    for (Path page : pages()) {
      for (MatchResult link : LINK.matcher(Files.readString(page)).results().toList()) {
        Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
        assertThat(target).as("%s in %s", link.group(), page).exists();
        if (link.group(2) != null) {
          assertThat(anchorsOf(target)).as("%s in %s", link.group(), page).contains(link.group(2));
        }
      }
    }
  }

  private static List<String> anchorsOf(Path page) throws IOException {
    return HEADING
        .matcher(Files.readString(page))
        .results()
        .map(heading -> heading.group(1).toLowerCase(Locale.ROOT))
        .map(title -> title.replaceAll("[^\\w -]", "").replace(' ', '-'))
        .toList();
  }

  private static List<Path> pages() throws IOException {
    try (Stream<Path> root = Files.list(Path.of(".."));
        Stream<Path> docs = Files.list(Path.of("../docs"))) {
      return Stream.concat(root, docs).filter(file -> file.toString().endsWith(".md")).toList();
    }
  }

  /** A sample's file is named after its page and line, as in api_md_7, so that errors place it. */
  private static List<String> writeSamples(String language, Path folder) throws IOException {
    String template = Files.readString(Path.of("src/test/resources/Sample." + language + ".txt"));
    Pattern fenced = Pattern.compile("(?ms)^ *```" + language + "\n(.*?)^ *```");
    List<String> files = new ArrayList<>();
    for (Path page : pages()) {
      String text = Files.readString(page);
      for (MatchResult sample : fenced.matcher(text).results().toList()) {
        long line = text.substring(0, sample.start(1)).lines().count() + 1;
        String name = page.getFileName().toString().replaceAll("\\W", "_") + "_" + line;
        Stream<MatchResult> imports = IMPORT.matcher(sample.group(1)).results();
        String source =
            template
                .replace("class Sample", "class " + name)
                .replace("/* imports */", imports.map(MatchResult::group).collect(joining("\n")))
                .replace("/* sample */", IMPORT.matcher(sample.group(1)).replaceAll(""));
        files.add(Files.writeString(folder.resolve(name + "." + language), source).toString());
      }
    }
    return files;
  }
}
