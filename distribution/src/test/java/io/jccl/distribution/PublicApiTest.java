package io.jccl.distribution;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.Test;

/** Holds the public types to their lists, so that no member comes or goes by accident. */
class PublicApiTest {
  /** This is the {@link ApiListing} of release 0.1.0. Nothing writes it, and it never changes. */
  private static final Path RELEASED = Path.of("src/test/resources/api-0.1.0.txt");

  /** This has the descriptors of 0.1.0's methods, by which a compiled program finds them. */
  private static final Path DESCRIPTORS = Path.of("src/test/resources/descriptors-0.1.0.txt");

  /** What has been added since. A line is copied there by hand, from this test's failure. */
  private static final Path UNRELEASED = Path.of("src/test/resources/api-unreleased.txt");

  private static Set<String> declaredByJccl() throws Exception {
    return ApiListing.of(type -> type.getName().startsWith("io.jccl."));
  }

  @Test
  void theListsOfTheReleaseAreUntouched() throws Exception {
    assertThat(DigestUtils.sha256Hex(String.join("\n", Files.readAllLines(RELEASED))))
        .isEqualTo("35569de1d0d2947dee4c8386337df07c78c6456a51cbf670ca704ba43e003f19");
    assertThat(DigestUtils.sha256Hex(String.join("\n", Files.readAllLines(DESCRIPTORS))))
        .isEqualTo("ffbd36b869cec580223313929d89eb19f4e27000af19a2345f81b6f2bb4473d7");
  }

  /**
   * A method that moves to a generic supertype still compiles, but erases to another descriptor.
   */
  @Test
  void aProgramCompiledAgainstTheReleaseStillLinks() throws Exception {
    for (String line : Files.readAllLines(DESCRIPTORS)) {
      String[] classAndMethod = line.split(": ", 2);
      Class<?> type = Class.forName(classAndMethod[0], false, getClass().getClassLoader());
      assertThat(Stream.of(type.getMethods()).map(PublicApiTest::descriptorOf))
          .as(type.getName())
          .contains(classAndMethod[1]);
    }
  }

  private static String descriptorOf(Method method) {
    var type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
    return method.getName() + type.descriptorString();
  }

  /** A member may come from any supertype, so one that moves to a trait of Spark's still counts. */
  @Test
  void allThatWasReleasedIsStillThere() throws Exception {
    Set<String> missing = new TreeSet<>(Files.readAllLines(RELEASED));
    missing.removeAll(ApiListing.of(type -> true));
    assertThat(missing).isEmpty();
  }

  @Test
  void allThatIsNewIsListed() throws Exception {
    Set<String> added = declaredByJccl();
    Files.readAllLines(RELEASED).forEach(added::remove);
    assertThat(Files.readAllLines(UNRELEASED))
        .as("%s should hold:%n%s%n", UNRELEASED, String.join("\n", added))
        .isEqualTo(List.copyOf(added));
  }

  @Test
  void noSignatureShowsAnInternalType() throws Exception {
    assertThat(declaredByJccl())
        .noneMatch(line -> line.matches(".*io\\.jccl\\.(\\w+\\.)?(internal|presets|shaded)\\..*"));
  }
}
