package io.jccl.distribution;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.Test;

/** Holds the public types to their lists, so that no member comes or goes by accident. */
class PublicApiTest {
  private static final Path LISTS = Path.of("src/test/resources");

  /**
   * Each release has two lists of what it added to the {@link ApiListing}. They never change, which
   * these digests ensure.
   */
  private static final Map<String, String> RELEASED =
      Map.of(
          "api-0.1.0.txt",
          "35569de1d0d2947dee4c8386337df07c78c6456a51cbf670ca704ba43e003f19",
          "descriptors-0.1.0.txt",
          "ffbd36b869cec580223313929d89eb19f4e27000af19a2345f81b6f2bb4473d7",
          "api-0.2.0.txt",
          "f125607466601a32756295c425f1fdd3472f42b3d3e3edbdd7a159f3c0272ac2",
          "descriptors-0.2.0.txt",
          "41d6105d8774dff3e93dd88fdb5b7e8672a1e64d76086b43e58e84d867594fec");

  private static ApiListing declaredByJccl() throws Exception {
    return ApiListing.of(type -> type.getName().startsWith("io.jccl."));
  }

  /** Returns the lines of all releases' lists of one kind, which is api or descriptors. */
  private static List<String> released(String kind) throws IOException {
    List<String> lines = new ArrayList<>();
    for (String file : RELEASED.keySet()) {
      if (file.startsWith(kind)) {
        lines.addAll(Files.readAllLines(LISTS.resolve(file)));
      }
    }
    return lines;
  }

  @Test
  void theListsOfTheReleasesAreUntouched() throws Exception {
    for (var list : RELEASED.entrySet()) {
      String text = String.join("\n", Files.readAllLines(LISTS.resolve(list.getKey())));
      assertThat(DigestUtils.sha256Hex(text)).as(list.getKey()).isEqualTo(list.getValue());
    }
  }

  /**
   * A method that moves to a generic supertype still compiles, but erases to another descriptor.
   */
  @Test
  void aProgramCompiledAgainstAReleaseStillLinks() throws Exception {
    for (String line : released("descriptors")) {
      String[] classAndMethod = line.split(": ", 2);
      Class<?> type = Class.forName(classAndMethod[0], false, getClass().getClassLoader());
      assertThat(Stream.of(type.getMethods()).map(ApiListing::descriptorOf))
          .as(type.getName())
          .contains(classAndMethod[1]);
    }
  }

  /** A member may come from any supertype, so one that moves to a trait of Spark's still counts. */
  @Test
  void allThatWasReleasedIsStillThere() throws Exception {
    Set<String> missing = new TreeSet<>(released("api"));
    missing.removeAll(ApiListing.of(type -> true).lines());
    assertThat(missing).isEmpty();
  }

  @Test
  void allThatIsNewIsListed() throws Exception {
    assertListsWhatIsNew("api", declaredByJccl().lines());
    assertListsWhatIsNew("descriptors", declaredByJccl().descriptors());
  }

  /** The right list is left in the build's folder, so that a deliberate change is one copy. */
  private static void assertListsWhatIsNew(String kind, Set<String> present) throws IOException {
    released(kind).forEach(present::remove);
    String file = kind + "-unreleased.txt";
    Path right = Files.write(Path.of("target", file), present);
    assertThat(LISTS.resolve(file))
        .as("If the public API is meant to change so, copy %s over this list", right)
        .hasSameTextualContentAs(right);
  }

  @Test
  void noSignatureShowsAnInternalType() throws Exception {
    assertThat(declaredByJccl().lines())
        .noneMatch(line -> line.matches(".*io\\.jccl\\.(\\w+\\.)?(internal|presets|shaded)\\..*"));
  }
}
