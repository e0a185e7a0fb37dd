package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.settings.Settings;
import io.jccl.internal.topology.Layout;
import io.jccl.spi.Launcher;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/** Short ways to a tuner and its schedules, for tests. */
public final class Planning {
  private Planning() {}

  /** Settings from {@code NAME=value} texts alone. */
  public static Settings settings(String... assignments) {
    Map<String, String> options = new HashMap<>();
    for (String assignment : assignments) {
      String[] sides = assignment.split("=", 2);
      options.put(sides[0], sides[1]);
    }
    return Settings.of(options, Launcher.NONE);
  }

  public static Tuner tuner(String layout, String... assignments) {
    return tuner(Layout.parse(layout), assignments);
  }

  public static Tuner tuner(Layout layout, String... assignments) {
    return new Tuner(layout, CostParameters.DEFAULT, settings(assignments));
  }

  public static List<Schedule> schedules(Choice choice, int ranks, int root) {
    return IntStream.range(0, ranks).mapToObj(rank -> choice.schedule(rank, root)).toList();
  }

  /** The same shape, with the ranks dealt to the servers at random. */
  public static Layout interleaved(String shape, Random random) {
    Layout packed = Layout.parse(shape);
    List<Integer> places = new ArrayList<>(IntStream.range(0, packed.ranks()).boxed().toList());
    Collections.shuffle(places, random);
    return Layout.of(
        places.stream().map(place -> "host" + packed.serverOf(place)).toList(),
        places.stream().map(place -> "pod" + packed.superpodOf(place)).toList());
  }
}
