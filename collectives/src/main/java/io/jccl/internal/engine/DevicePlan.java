package io.jccl.internal.engine;

import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Schedule;
import io.jccl.spi.Span;
import java.util.Arrays;

/** A schedule as a {@link DeviceProgram} needs it. The kernel cuts the blocks into channels. */
final class DevicePlan {
  final Dataflow dataflow;
  final Dataflow.Queue[] queues;
  final Task[] tasks;
  final int scratchSlots;
  final boolean usesCollNet;

  /** Per op and source, the queue of its wire, or -1. */
  final int[][] sourceQueues;

  /** Per op, the queue that it sends on, or -1. */
  final int[] sendQueues;

  DevicePlan(Schedule schedule, Workspace workspace, boolean usesCollNet) {
    this.usesCollNet = usesCollNet;
    Frame whole = new Frame(workspace, schedule.rank(), schedule.ranks(), 1);
    dataflow = new Dataflow(schedule);
    queues = dataflow.queues().toArray(Dataflow.Queue[]::new);
    scratchSlots = schedule.scratchSlots();
    tasks = new Task[schedule.ops().size()];
    sourceQueues = new int[tasks.length][];
    sendQueues = new int[tasks.length];
    Arrays.fill(sendQueues, -1);
    for (int op = 0; op < tasks.length; op++) {
      tasks[op] =
          new Task(whole, schedule, schedule.ops().get(op), 0, dataflow.mayLend(op), new Span[0]);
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
