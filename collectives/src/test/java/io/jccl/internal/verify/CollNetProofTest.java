package io.jccl.internal.verify;

import static io.jccl.internal.schedule.Operator.ALL_REDUCE;
import static io.jccl.internal.tuner.Planning.interleaved;
import static io.jccl.internal.tuner.Planning.schedules;
import static io.jccl.internal.tuner.Planning.settings;
import static org.assertj.core.api.Assertions.assertThat;

import io.jccl.internal.schedule.Op;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Schedule;
import io.jccl.internal.topology.Layout;
import io.jccl.internal.tuner.Choice;
import io.jccl.internal.tuner.CostParameters;
import io.jccl.internal.tuner.FoldLimit;
import io.jccl.internal.tuner.LinkCost;
import io.jccl.internal.tuner.Tuner;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CollNetProofTest {
  private static List<Choice> formsOn(Layout layout) {
    return new Tuner(
            layout,
            CostParameters.DEFAULT.reducingIn(LinkCost.NETWORK),
            settings("MCCL_COLLNET_ENABLE=1", "MCCL_ALGO=CollNet", "MCCL_COLLNET_NODE_THRESHOLD=1"))
        .candidates(ALL_REDUCE, FoldLimit.ANY);
  }

  @ParameterizedTest
  @ValueSource(strings = {"3", "2x1", "3x2", "4x4", "2x7", "1,5,2", "3,1", "2,3/4", "1,2,3,4,5,6"})
  void provesBothFormsOnAnyServers(String shape) {
    Layout layout = interleaved(shape, new Random(shape.hashCode()));
    assertThat(formsOn(layout))
        .hasSize(layout.ranks() > layout.serverCount() ? 2 : 1)
        .allMatch(Choice::usesCollNet)
        .allSatisfy(
            form -> assertThat(Verifier.violation(schedules(form, layout.ranks(), 0))).isEmpty());
  }

  private static String violationWithout(Predicate<Op> dropped) {
    List<Schedule> all = new ArrayList<>(schedules(formsOn(Layout.parse("3x2")).get(1), 6, 0));
    all.set(2, all.get(2).withOps(all.get(2).ops().stream().filter(dropped.negate()).toList()));
    return Verifier.violation(all).orElseThrow();
  }

  @Test
  void findsAHeadThatSkipsEitherHalfOfTheExchangeOrBoth() {
    Wire network = new Wire(Wire.NETWORK, 0);
    Predicate<Op> up = op -> op.target().equals(network);
    Predicate<Op> down = op -> op.sources().contains(network);
    assertThat(violationWithout(up)).contains("from rank 2 to the network", "never sent");
    assertThat(violationWithout(down)).contains("to the network on lane 0 is left over");
    assertThat(violationWithout(up.or(down))).contains("lacks the input of ranks {2, 3}");
  }
}
