package io.jccl.internal.gpu;

import io.jccl.internal.engine.BoundOp;
import io.jccl.internal.engine.Plan;
import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Schedule;
import java.util.Arrays;

/**
 * A schedule's instructions (ops) and their queues in the form that a {@link DeviceProgram} is
 * written from. It has no channels, because the kernel itself divides each block among them.
 */
final class DevicePlan {
  final Dataflow dataflow;
  final Dataflow.Queue[] queues;
  final BoundOp[] tasks;
  final int scratchSlots;

  /** For each op and source, the index of the queue that receives it, or -1 if it is local. */
  final int[][] sourceQueues;

  /** For each op, the index of the queue that it sends on, or -1. */
  final int[] sendQueues;

  /** Returns the GPU's form of a plan, which is made on first use. */
  static DevicePlan of(Plan plan) {
    if (plan.attachment() instanceof DevicePlan known) {
      return known;
    }
    DevicePlan made = new DevicePlan(plan.schedule());
    plan.attach(made);
    return made;
  }

  private DevicePlan(Schedule schedule) {
    dataflow = new Dataflow(schedule);
    queues = dataflow.queues().toArray(Dataflow.Queue[]::new);
    scratchSlots = schedule.scratchSlots();
    tasks = new BoundOp[schedule.ops().size()];
    sourceQueues = new int[tasks.length][];
    sendQueues = new int[tasks.length];
    Arrays.fill(sendQueues, -1);
    for (int op = 0; op < tasks.length; op++) {
      tasks[op] = new BoundOp(schedule, schedule.ops().get(op), dataflow.allowsZeroCopy(op));
      sourceQueues[op] = new int[tasks[op].sources.length];
      Arrays.fill(sourceQueues[op], -1);
    }
    for (int index = 0; index < queues.length; index++) {
      for (int op : queues[index].ops()) {
        if (queues[index].sends()) {
          sendQueues[op] = index;
        } else if (queues[index].wire() != null) {
          sourceQueues[op][tasks[op].op.sources().indexOf(queues[index].wire())] = index;
        }
      }
    }
  }
}
