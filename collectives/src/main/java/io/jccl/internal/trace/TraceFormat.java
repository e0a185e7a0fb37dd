package io.jccl.internal.trace;

import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.Counts;
import io.jccl.internal.engine.Extents;
import io.jccl.internal.engine.PointToPointCall;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Operator;
import io.jccl.spi.Span;
import org.apache.commons.lang3.StringUtils;

/**
 * Writes a call as a line of the {@link Trace}: a name, then all its arguments as {@code
 * key=value}.
 */
final class TraceFormat {
  private TraceFormat() {}

  static String of(PointToPointCall message) {
    return (message.sends() ? "send" : "receive")
        + field("peer", message.peer())
        + field("type", message.type())
        + field("count", message.count())
        + field(message.sends() ? "input" : "output", memoryOf(message.region()));
  }

  static String of(CollectiveCall call, int rank) {
    if (call.isBarrier()) {
      return "barrier";
    }
    Operator operator = call.operator();
    return operator
        + (call.reduction() == null ? "" : field("op", call.reduction()))
        + (operator.hasRoot() ? field("root", call.root()) : "")
        + field("type", call.type())
        + amounts(operator, call.counts())
        + field("input", memoryOf(call.input()))
        + field("output", isInPlace(call, rank) ? "inplace" : memoryOf(call.output()));
  }

  private static String amounts(Operator operator, Counts counts) {
    return switch (operator) {
      case REDUCE_SCATTER_V -> extents("input", counts.input());
      case ALL_GATHER_V -> extents("output", counts.output());
      case ALL_TO_ALL_V -> extents("input", counts.input()) + extents("output", counts.output());
      case ALL_TO_ALL_VC -> list("counts", counts.matrix());
      default -> field("count", counts.even());
    };
  }

  private static String extents(String side, Extents extents) {
    return list(side + ".counts", extents.counts()) + list(side + ".offsets", extents.offsets());
  }

  private static boolean isInPlace(CollectiveCall call, int rank) {
    Operator operator = call.operator();
    Span input = call.input().span();
    Span output = call.output().span();
    if (input.bytes() == 0 || output.bytes() == 0 || (operator.hasRoot() && rank != call.root())) {
      return false;
    }
    int width = call.type().bytes();
    return switch (operator.plain()) {
      case ALL_TO_ALL -> false;
      case REDUCE_SCATTER, SCATTER ->
          output.startsAt(input, call.counts().inputOffset(rank) * width);
      case ALL_GATHER, GATHER -> input.startsAt(output, call.counts().outputOffset(rank) * width);
      default -> input.startsAt(output);
    };
  }

  private static String memoryOf(Region region) {
    return region.span().isNative() ? "offheap" : "heap";
  }

  private static String list(String key, long[] numbers) {
    return field(key, StringUtils.join(numbers, ','));
  }

  static String field(String key, Object value) {
    return " " + key + "=" + value;
  }
}
