package io.jccl.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the public classes to their list, so that no member comes or goes by accident. */
class PublicApiTest {
  private static final Path LIST = Path.of("src/test/resources/public-api.txt");
  private static final Map<String, String> MODULE_OF_PACKAGE =
      Map.of(
          "io.jccl", "collectives",
          "io.jccl.spi", "collectives",
          "io.jccl.spark", "spark-plugin",
          "io.jccl.dl4j", "dl4j");

  @Test
  void theApiIsAsListed() throws Exception {
    List<String> lines = signatures();
    if (Boolean.getBoolean("rewrite")) {
      Files.write(LIST, lines);
    }
    List<String> listed = Files.readAllLines(LIST);
    assertThat(listed).as("What was released must stay").isSubsetOf(lines);
    assertThat(lines).as("-Drewrite=true lists what is new, which then stays").isSubsetOf(listed);
  }

  @Test
  void noSignatureShowsAnInternalType() throws Exception {
    assertThat(signatures())
        .noneMatch(line -> line.matches(".*io\\.jccl\\.(\\w+\\.)?(internal|presets|shaded)\\..*"));
  }

  private static List<String> signatures() throws IOException, ClassNotFoundException {
    List<String> lines = new ArrayList<>();
    for (var entry : MODULE_OF_PACKAGE.entrySet()) {
      Path folder =
          Path.of("..", entry.getValue(), "src/main/java", entry.getKey().replace('.', '/'));
      try (var files = Files.newDirectoryStream(folder, "[A-Z]*.java")) {
        for (Path file : files) {
          String name = entry.getKey() + "." + file.getFileName().toString().replace(".java", "");
          add(Class.forName(name, false, PublicApiTest.class.getClassLoader()), lines);
        }
      }
    }
    return lines.stream().sorted().toList();
  }

  private static void add(Class<?> type, List<String> lines) {
    if (!Modifier.isPublic(type.getModifiers())) {
      return;
    }
    String owner = type.getName();
    lines.add(owner);
    Stream.concat(Stream.ofNullable(type.getSuperclass()), Stream.of(type.getInterfaces()))
        .filter(parent -> parent != Object.class)
        .forEach(parent -> lines.add(owner + " is a " + parent.getName()));
    Stream.<Member[]>of(
            type.getDeclaredConstructors(), type.getDeclaredMethods(), type.getDeclaredFields())
        .flatMap(Stream::of)
        .filter(member -> Modifier.isPublic(member.getModifiers()) && !member.isSynthetic())
        .map(
            member ->
                member instanceof Field field
                    ? field.toGenericString()
                    : ((Executable) member).toGenericString())
        .map(
            text ->
                text.replace(owner + ".", "")
                    .replaceAll("public |java\\.(lang|util)\\.(?=[A-Z])", ""))
        .forEach(text -> lines.add(owner + ": " + text));
    for (Class<?> nested : type.getDeclaredClasses()) {
      add(nested, lines);
    }
  }
}
