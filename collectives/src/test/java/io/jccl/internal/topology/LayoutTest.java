package io.jccl.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LayoutTest {

  @Test
  void readsServersAndSuperpods() {
    Layout layout = Layout.parse("2,3/4");
    assertThat(IntStream.range(0, 9).map(layout::serverOf))
        .containsExactly(0, 0, 1, 1, 1, 2, 2, 2, 2);
    assertThat(IntStream.range(0, 9).map(layout::superpodOf))
        .containsExactly(0, 0, 0, 0, 0, 1, 1, 1, 1);
    assertThat(List.of(layout.ranks(), layout.serverCount(), layout.superpodCount()))
        .containsExactly(9, 3, 2);
  }

  @Test
  void aProductStandsForEqualServers() {
    assertThat(Layout.parse("512x8").ranks()).isEqualTo(4096);
    assertThat(Layout.parse("2x3, 1 / 2,2")).hasToString("3,3,1/2x2");
  }

  @Test
  void groupsInterleavedRanksSuperpodBySuperpod() {
    Layout layout = Layout.of(List.of("a", "b", "c", "a", "b"), List.of("x", "y", "x", "x", "x"));
    assertThat(layout.servers()).containsExactly(List.of(0, 3), List.of(2), List.of(4), List.of(1));
    assertThat(layout.superpodSizes()).containsExactly(3, 1);
    assertThat(layout.sameServer(1, 4)).isFalse();
    assertThat(layout.serverSize(3)).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                  | "" is neither
          2,/3                | "" is neither
          2x                  | "2x" is neither
          2x2x2               | "2x2x2" is neither
          -1                  | "-1" is neither
          4,0                 | "0" has no ranks
          0x8                 | "0x8" has no ranks
          4096x8,1            | over the limit of 32768 ranks
          999999999x999999999 | over the limit of 32768 ranks
          """)
  void aBadLayoutNamesThePiece(String text, String cause) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Layout.parse(text))
        .withMessageContainingAll('"' + text + '"', cause, "2,3/4");
  }
}
