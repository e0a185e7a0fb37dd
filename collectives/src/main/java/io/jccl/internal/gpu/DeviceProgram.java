package io.jccl.internal.gpu;

import static java.util.Objects.requireNonNull;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.BoundOp;
import io.jccl.internal.engine.CallBatch;
import io.jccl.internal.engine.CollectiveCall;
import io.jccl.internal.engine.LinkIds;
import io.jccl.internal.engine.PointToPointCall;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.log.Log;
import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.Region;
import io.jccl.internal.schedule.Dataflow;
import io.jccl.internal.schedule.Operand;
import io.jccl.internal.schedule.Operand.Wire;
import io.jccl.internal.schedule.Operator;
import io.jccl.internal.settings.Subsystem;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A batch of calls as the words that the GPU's kernel interprets; program.h names them. A program
 * has a <em>part</em> for each collective, send or receive, and then the parts' queues, tasks and
 * operands. A <em>block</em> here is a CUDA thread block, which runs one channel.
 *
 * <p>The program is written afresh for each batch, and allocates only to grow.
 */
final class DeviceProgram {
  private static final int NOTHING = -1;
  private static final int LOCAL = 0;
  private static final int SEND = 1;
  private static final int RECEIVE = 2;
  private static final int USER = 0;
  private static final int SCRATCH = 1;
  private static final int WIRE = 2;

  // These count the words of the structs in program.h. STATE words are the kernel's working state,
  // and start as 0. CONNECTION words hold the addresses and sizes of a queue's connection.
  private static final int PROGRAM_STATE_WORDS = 9;
  private static final int PART_WORDS = 10;
  private static final int QUEUE_WORDS = 30 + GpuLayout.SLOTS;
  private static final int QUEUE_CONNECTION_WORDS = 7;
  private static final int QUEUE_STATE_WORDS = 17 + GpuLayout.SLOTS;
  private static final int TASK_WORDS = 14;
  private static final int OPERAND_WORDS = 3;

  /**
   * Below this size, copying the data is faster than waiting for the acknowledgement of a zero-copy
   * send.
   */
  private static final long MIN_ZERO_COPY_BYTES = 4 << 10;

  private final int rank;
  private final int ranks;
  private final GpuLayout layout;
  private final GpuConnections connections;
  private final CallHistory history;
  private final Log log;
  private final LongList header = new LongList();
  private final LongList parts = new LongList();
  private final LongList queues = new LongList();
  private final LongList tasks = new LongList();
  private final LongList operands = new LongList();
  private final LongList lists = new LongList();
  private final LongList[] sections = {header, parts, queues, tasks, operands, lists};
  private final long[] signature = Signature.blank();
  private final List<Allocation> allocations = new ArrayList<>();

  /**
   * For each peer and direction, the index of the latest send's or receive's part in the program.
   */
  private final int[] lastMessages;

  private int blocks;
  private long scratchBytes;
  private boolean staysOnDevice;

  // These describe the part that is being written.
  private long partBytes;
  private int partChannels;
  private long partPieceBytes;
  private boolean partUsesCollNet;

  DeviceProgram(
      int rank, GpuLayout layout, GpuConnections connections, CallHistory history, Log log) {
    this.rank = rank;
    this.ranks = layout.size();
    this.layout = layout;
    this.connections = connections;
    this.history = history;
    this.log = log;
    this.lastMessages = new int[2 * ranks];
  }

  /** Asks for all the batch's connections, and returns whether they are open. */
  boolean connect(CallBatch batch) {
    boolean open = true;
    for (int i = 0; i < batch.calls.size(); i++) {
      for (Dataflow.Queue queue : DevicePlan.of(batch.calls.get(i).plan()).queues) {
        Wire wire = queue.wire();
        open &= wire == null || connections.poll(wire.peer(), wire.lane()) != null;
      }
    }
    for (int i = 0; i < batch.messages.size(); i++) {
      int peer = batch.messages.get(i).peer();
      open &= peer == rank || connections.poll(peer, LinkIds.USER_MESSAGES) != null;
    }
    return open;
  }

  /**
   * Records the batch's calls in the history, and writes their program. {@link #connect} must have
   * returned true for the batch.
   */
  void write(CallBatch batch) {
    for (LongList section : sections) {
      section.clear();
    }
    allocations.clear();
    blocks = 1;
    scratchBytes = 0;
    staysOnDevice = true;
    int awaitedCalls = batch.calls.size() - 1;
    for (int i = 0; i < batch.messages.size(); i++) {
      awaitedCalls = Math.max(awaitedCalls, batch.messages.get(i).callsBefore);
    }
    for (int turn = 0; turn < batch.calls.size(); turn++) {
      addCall(batch.calls.get(turn), turn, turn < awaitedCalls);
    }
    if (batch.messages.size() > 0) {
      addMessages(batch);
    }
    header.add(ranks).add(parts.size() / PART_WORDS);
    header.add(queues.size() / QUEUE_WORDS).add(nextTask()).add(operands.size() / OPERAND_WORDS);
    header.addZeros(PROGRAM_STATE_WORDS);
  }

  /**
   * Adds a collective as a part.
   *
   * @param turn how many of the batch's collectives come before this one
   * @param isFollowed whether a later part must wait for this one to end
   */
  private void addCall(CollectiveCall call, int turn, boolean isFollowed) {
    DevicePlan plan = DevicePlan.of(call.plan());
    call.counts().takeGathered(ranks);
    if (!call.isCopy()) {
      call.recordIn(history, signature);
      logSignature(Subsystem.COLL);
    }
    keep(call.input());
    keep(call.output());
    // Each rank of an AlltoAllV knows only its own counts, yet all must use the same channels and
    // protocol. So they all treat the call as a very large one.
    boolean unsized = call.operator() == Operator.ALL_TO_ALL_V;
    partUsesCollNet = call.plan().usesCollNet();
    int part =
        addPart(
            call.type(), call.reduction(), unsized ? Integer.MAX_VALUE : call.tunedBytes(ranks));
    parts.add(turn).add(isFollowed ? 1 : 0).add(NOTHING).add(Math.max(1, plan.queues.length));
    long longestBytes = 0;
    for (BoundOp task : plan.tasks) {
      task.bind(call, 0, 1);
      longestBytes = Math.max(longestBytes, task.bytes);
    }
    // A scratch slot has extra room, since the channels do not divide the data evenly, and to keep
    // the data's alignment.
    long slotBytes = Math.min(2 * partPieceBytes, (longestBytes / partChannels + 256) & -128);
    slotBytes += 128;
    scratchBytes = Math.max(scratchBytes, plan.scratchSlots * slotBytes);
    int firstQueue = queues.size() / QUEUE_WORDS;
    int firstTask = nextTask();
    for (int op = 0; op < plan.tasks.length; op++) {
      addTask(call, plan, op, firstQueue, firstTask, slotBytes);
    }
    for (Dataflow.Queue queue : plan.queues) {
      long bytes = 0;
      for (int op : queue.ops()) {
        bytes += plan.tasks[op].bytes;
      }
      Wire wire = queue.wire();
      if (wire == null) {
        addQueue(part, LOCAL, rank, 0, queue.ops().length, bytes);
      } else {
        int role = queue.sends() ? SEND : RECEIVE;
        addQueue(part, role, wire.peer(), wire.lane(), queue.ops().length, bytes);
      }
      addToList(queue.ops(), firstTask);
    }
    if (plan.queues.length == 0) {
      addQueue(part, LOCAL, rank, 0, 0, 0);
    }
  }

  /**
   * Adds the fields of a struct Part up to and including {@code pieceBytes}, and returns the part's
   * index. The caller adds the remaining fields.
   */
  private int addPart(ElementType type, @Nullable ReduceOp op, long bytes) {
    int part = parts.size() / PART_WORDS;
    partBytes = bytes;
    // All ranks must give CollNet the same requests in one order, so it gets one channel. A pass
    // then covers as many bytes as on the host, since that is a whole number of CollNet's requests.
    partChannels = partUsesCollNet ? 1 : layout.channelsFor(bytes);
    partPieceBytes = partUsesCollNet ? Dataflow.pieceBytes(ranks) : layout.pieceBytes;
    blocks = Math.max(blocks, partChannels);
    ReduceOp reduceOp = op == null || op == ReduceOp.AVG ? ReduceOp.SUM : op;
    parts.add(signature[0]).add(signature[1]).add(type.ordinal()).add(reduceOp.ordinal());
    parts.add(partChannels).add(partPieceBytes);
    return part;
  }

  private void logSignature(Subsystem topic) {
    if (log.shows(topic)) {
      log.info(topic, Signature.describe(signature));
    }
  }

  /** Adds a queue, whose tasks the caller must add to {@link #lists} next. */
  private void addQueue(int part, int role, int peer, int lane, int taskCount, long bytes) {
    GpuConnection connection = role == LOCAL ? null : connectionTo(peer, lane);
    queues.add(part).add(role).add(connection == null ? rank : connection.peer());
    queues.add(lists.size()).add(taskCount).add(bytes);
    if (connection == null) {
      queues.addZeros(QUEUE_CONNECTION_WORDS);
    } else {
      connection.describe(role == SEND, partBytes, queues);
      staysOnDevice &= connection.staysOnDevice();
    }
    queues.addZeros(QUEUE_STATE_WORDS);
  }

  private GpuConnection connectionTo(int peer, int lane) {
    return requireNonNull(connections.poll(peer, lane));
  }

  private void addTask(
      CollectiveCall call, DevicePlan plan, int op, int firstQueue, int firstTask, long slotBytes) {
    BoundOp task = plan.tasks[op];
    int[] predecessors = plan.dataflow.predecessors(op);
    int[] scratchUsers = plan.dataflow.scratchUsers(op);
    int turnBefore = plan.dataflow.takesTurnAfter(op);
    tasks.add(task.bytes).add(operands.size() / OPERAND_WORDS).add(task.sources.length);
    tasks.add(lists.size()).add(predecessors.length).add(scratchUsers.length);
    tasks.add(turnBefore < 0 ? NOTHING : firstTask + turnBefore);
    boolean computes =
        !task.op.sends() && (task.sources.length > 1 || !(task.sources[0] instanceof Wire));
    tasks.add(computes && call.reduceOpOn(ranks) == ReduceOp.AVG ? 1 : 0);
    tasks.add(task.inputSource + 1).add(task.op.divides() ? 1 : 0);
    addToList(predecessors, firstTask);
    addToList(scratchUsers, firstTask);
    long shift = IpcMappings.NO_ZERO_COPY;
    if (task.allowsZeroCopy && task.op.target() instanceof Wire wire) {
      Operand source = task.sources[0];
      Region region = source == Operand.User.INPUT ? call.input() : call.output();
      GpuConnection connection = connectionTo(wire.peer(), wire.lane());
      shift =
          zeroCopyShift(connection, source instanceof Operand.Scratch ? null : region, task.bytes);
    }
    endTask(shift);
    addOperand(call, task, task.op.target(), firstQueue + plan.sendQueues[op], slotBytes);
    for (int i = 0; i < task.sources.length; i++) {
      addOperand(call, task, task.sources[i], firstQueue + plan.sourceQueues[op][i], slotBytes);
    }
  }

  /**
   * Returns what turns a source's address into the peer's address of it, or {@code NO_ZERO_COPY}.
   */
  private long zeroCopyShift(GpuConnection connection, @Nullable Region region, long bytes) {
    return bytes < MIN_ZERO_COPY_BYTES
        ? IpcMappings.NO_ZERO_COPY
        : connections.zeroCopyShift(connection, region, partBytes, partUsesCollNet);
  }

  /** Adds the last fields of a struct Task, from {@code zeroCopy} on. */
  private void endTask(long zeroCopyShift) {
    tasks.add(zeroCopyShift == IpcMappings.NO_ZERO_COPY ? 0 : 1).add(zeroCopyShift).addZeros(2);
  }

  private void addOperand(
      CollectiveCall call, BoundOp task, Operand place, int queue, long slotBytes) {
    if (place instanceof Wire) {
      addOperand(WIRE, queue);
    } else if (place instanceof Operand.Scratch scratch) {
      addOperand(SCRATCH, scratch.slot() * slotBytes + (addressOf(call, task, true) & 15));
    } else {
      addOperand(USER, addressOf(call, task, place == Operand.User.INPUT));
    }
  }

  private static long addressOf(CollectiveCall call, BoundOp task, boolean inInput) {
    Region region = inInput ? call.input() : call.output();
    long offset = inInput ? task.inputOffset : task.outputOffset;
    return region.isOnDevice() ? region.span().address() + offset : 0;
  }

  private void addOperand(int place, long base) {
    operands.add(place).add(base).add(0);
  }

  private void addToList(int[] ops, int firstTask) {
    for (int op : ops) {
      lists.add(firstTask + op);
    }
  }

  private int nextTask() {
    return tasks.size() / TASK_WORDS;
  }

  private void addMessages(CallBatch batch) {
    Arrays.fill(lastMessages, NOTHING);
    batch.messages.get(0).recordIn(history);
    partUsesCollNet = false;
    int ownReceive = -1;
    for (int i = 0; i < batch.messages.size(); i++) {
      PointToPointCall message = batch.messages.get(i);
      keep(message.region());
      if (message.peer() != rank) {
        addMessage(message, message.sends() ? SEND : RECEIVE, message);
      } else if (message.sends()) {
        ownReceive = batch.nextToSelf(rank, false, ownReceive + 1);
        addMessage(message, LOCAL, batch.messages.get(ownReceive));
      }
    }
  }

  /**
   * Adds a send or a receive as a part with one queue of one task. A send to this rank itself
   * copies to {@code receive}, which otherwise is the message itself.
   */
  private void addMessage(PointToPointCall message, int role, PointToPointCall receive) {
    long bytes = message.region().span().bytes();
    Signature.fillMessage(signature, message.type(), message.count());
    logSignature(Subsystem.P2P);
    int part = addPart(message.type(), null, bytes);
    int direction = 2 * message.peer() + (message.sends() ? 1 : 0);
    parts.add(message.callsBefore).add(0).add(lastMessages[direction]).add(1);
    lastMessages[direction] = part;
    int queue = queues.size() / QUEUE_WORDS;
    addQueue(part, role, message.peer(), LinkIds.USER_MESSAGES, 1, bytes);
    lists.add(nextTask());
    tasks
        .add(bytes)
        .add(operands.size() / OPERAND_WORDS)
        .add(1)
        .addZeros(3)
        .add(NOTHING)
        .addZeros(3);
    endTask(
        role == SEND
            ? zeroCopyShift(
                connectionTo(message.peer(), LinkIds.USER_MESSAGES), message.region(), bytes)
            : IpcMappings.NO_ZERO_COPY);
    addOperand(role == SEND ? WIRE : USER, role == SEND ? queue : addressOf(receive));
    addOperand(role == RECEIVE ? WIRE : USER, role == RECEIVE ? queue : addressOf(message));
  }

  private static long addressOf(PointToPointCall message) {
    return message.region().span().address();
  }

  private void keep(Region region) {
    Allocation allocation = region.allocation();
    if (allocation != null) {
      allocations.add(allocation);
    }
  }

  /** Returns the buffers that must not be freed until the program has run. */
  List<Allocation> allocations() {
    return allocations;
  }

  int blocks() {
    return blocks;
  }

  /** The scratch memory that each thread block needs. */
  long scratchBytes() {
    return scratchBytes;
  }

  /** Whether all peers of the batch are kernels of this process on this GPU. */
  boolean staysOnDevice() {
    return staysOnDevice;
  }

  /** The program's size, rounded up to a multiple of 16. */
  int bytes() {
    int words = 1;
    for (LongList section : sections) {
      words += section.size();
    }
    return words / 2 * 16;
  }

  void copyTo(long address) {
    long next = address;
    for (LongList section : sections) {
      next = section.copyTo(next);
    }
  }
}
