package io.jccl.internal.tuner;

import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Place;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.topology.Layout;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Prices a schedule: per step the slowest link's latency, plus each message and byte. */
final class CostModel {
  private final Layout layout;
  private final Figures figures;

  CostModel(Layout layout, Figures figures) {
    this.layout = layout;
    this.figures = figures;
  }

  double nanos(Schedule schedule, long bytes) {
    double blockBytes = (double) bytes / schedule.partition().blockCount();
    Set<Integer> steps = new HashSet<>();
    Set<List<Integer>> messages = new HashSet<>();
    double nanos = 0;
    for (Op op : schedule.ops()) {
      nanos += (op.sources().size() - 1) * blockBytes * figures.reduceNanosPerByte();
      if (op.target() instanceof Place.Wire wire) {
        LinkFigures link =
            layout.sameServer(schedule.rank(), wire.peer())
                ? figures.insideServer()
                : figures.betweenServers();
        nanos += blockBytes * link.nanosPerByte();
        nanos += steps.add(op.step()) ? link.latencyNanos() - link.messageNanos() : 0;
        nanos += messages.add(List.of(op.step(), wire.peer())) ? link.messageNanos() : 0;
      }
    }
    return nanos;
  }
}
