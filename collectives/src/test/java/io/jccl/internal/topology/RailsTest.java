package io.jccl.internal.topology;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class RailsTest {
  private static final String EVEN = "-1,PHB:12.5,PHB:12.5";

  private static Rails rails(String layout, int crossNic, String... locations) {
    return new Rails(
        Layout.parse(layout), Stream.of(locations).map(Location::decode).toList(), crossNic);
  }

  /** The NICs at the two ends of a link's first channels. */
  private static List<String> ends(Rails rails, int rank, int peer, int channels) {
    return IntStream.range(0, channels)
        .mapToObj(c -> rails.nicOf(rank, peer, c) + "-" + rails.nicOf(peer, rank, c))
        .toList();
  }

  @Test
  void aServersRanksSpreadOverEqualNicsAndChannelsGoRound() {
    String three = EVEN + ",PHB:12.5";
    Rails rails = rails("2x3", 2, Collections.nCopies(6, three).toArray(String[]::new));
    assertThat(rails.count()).isEqualTo(3);
    assertThat(ends(rails, 0, 3, 4)).containsExactly("0-0", "1-1", "2-2", "0-0");
    assertThat(ends(rails, 1, 4, 4)).containsExactly("1-1", "2-2", "0-0", "1-1");
  }

  @Test
  void widthComesBeforeType() {
    String location = "0,PHB:10,SYS:12.5,PHB:12.5";
    assertThat(ends(rails("1,1", 1, location, location), 0, 1, 3))
        .containsExactly("2-2", "1-1", "0-0");
  }

  @Test
  void farSlowerNicsDoNotCount() {
    String withManagement = "-1,PHB:0.125,PHB:12.5,PHB:12.5";
    Rails rails = rails("1,1", 2, withManagement, withManagement);
    assertThat(rails.count()).isEqualTo(2);
    assertThat(ends(rails, 0, 1, 3)).containsExactly("1-1", "2-2", "1-1");
    assertThat(rails("1,1", 2, EVEN, "-1,PHB:12.5").count()).isEqualTo(1);
    assertThat(rails("1", 2, "-1").count()).isEqualTo(1);
  }

  @Tag("MCCL_CROSS_NIC")
  @Test
  void whereCrossingGainsNothingOnlyOneCrosses() {
    String[] locations = {EVEN, EVEN, EVEN, EVEN};
    assertThat(ends(rails("2x2", 0, locations), 1, 2, 2)).containsExactly("1-1", "0-0");
    assertThat(ends(rails("2x2", 1, locations), 1, 2, 2)).containsExactly("1-0", "0-1");
    assertThat(ends(rails("2x2", 2, locations), 1, 2, 2)).containsExactly("1-1", "0-0");
  }

  @Tag("MCCL_CROSS_NIC")
  @Test
  void whereCrossingIsWiderOnlyZeroKeepsToARail() {
    String[] locations = {"0,PHB:25,SYS:10", "1,SYS:10,PHB:25"};
    assertThat(ends(rails("1,1", 0, locations), 0, 1, 1)).containsExactly("0-0");
    assertThat(ends(rails("1,1", 1, locations), 0, 1, 1)).containsExactly("0-1");
    assertThat(ends(rails("1,1", 2, locations), 0, 1, 1)).containsExactly("0-1");
  }

  @Test
  void eachEndGetsANicThatItHasAndWithZeroTheSame() {
    Random random = new Random(4);
    for (int trial = 0; trial < 300; trial++) {
      String[] locations = Stream.generate(() -> location(random)).limit(5).toArray(String[]::new);
      int crossNic = trial % 3;
      Rails rails = rails("2,3", crossNic, locations);
      int rank = random.nextInt(5);
      int peer = random.nextInt(5);
      for (int channel = 0; channel < 6; channel++) {
        int nic = rails.nicOf(rank, peer, channel);
        assertThat(nic).isBetween(0, Location.decode(locations[rank]).nics().size() - 1);
        if (crossNic == 0) {
          assertThat(rails.nicOf(peer, rank, channel)).isEqualTo(nic);
        }
      }
    }
  }

  private static String location(Random random) {
    List<String> paths = List.of(",PHB:12.5", ",SYS:12.5", ",SYS:10", ",PHB:1.25");
    return "0"
        + String.join(
            "", random.ints(1 + random.nextInt(4), 0, paths.size()).mapToObj(paths::get).toList());
  }
}
