package io.jccl.internal.engine;

import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.Region;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Gives the calls of a group that share memory the result of running them in their order, although
 * messages run beside each other and beside the collectives.
 *
 * <p>A group must not deadlock, however the peers group their own calls. So nothing ever waits for
 * a message, and a message waits only for data that does not exist yet:
 *
 * <ul>
 *   <li>A send waits for the earlier collectives that write its memory. If a later collective
 *       writes that memory, the send reads a snapshot, which is a copy made beforehand.
 *   <li>A receive into memory that earlier calls use lands in staging memory, which is copied to
 *       its place when the group has ended.
 *   <li>A send or a collective on memory that an earlier receive fills is refused. It would have to
 *       wait for the peer, which may be waiting for it in the same way.
 * </ul>
 *
 * <p>A <em>message</em> is a send or a receive. The methods work on the <em>spare</em> of a batch,
 * which is the call or message that is about to be added. They allocate nothing unless it shares
 * memory with an earlier one.
 */
public final class GroupOrder {
  private final Workspace workspace;
  private final LongFunction<Allocation> deviceMemory;
  private @Nullable Plan copying;

  public GroupOrder(Workspace workspace, LongFunction<Allocation> deviceMemory) {
    this.workspace = workspace;
    this.deviceMemory = deviceMemory;
  }

  /** Returns why the spare call cannot be added, or null. Changes nothing. */
  public @Nullable String obstacleToCall(CallBatch batch) {
    CollectiveCall call = batch.calls.spare();
    for (int i = 0; i < batch.messages.size(); i++) {
      PointToPointCall earlier = batch.messages.get(i);
      if (!earlier.sends() && call.touches(earlier.visibleRegion())) {
        return obstacle(call.operator().toString(), earlier) + "end the group between the two";
      }
    }
    return null;
  }

  /** Returns why the spare message cannot be added, or null. Changes nothing. */
  public @Nullable String obstacleToMessage(CallBatch batch) {
    PointToPointCall message = batch.messages.spare();
    for (int i = 0; message.sends() && i < batch.messages.size(); i++) {
      PointToPointCall earlier = batch.messages.get(i);
      if (!earlier.sends() && message.region().overlaps(earlier.visibleRegion())) {
        return obstacle(message.describe(), earlier)
            + "put the send first to send the old contents, or end the group between the two to"
            + " pass on the new";
      }
    }
    return null;
  }

  private static String obstacle(String call, PointToPointCall receive) {
    return "%s uses memory that %s fills earlier in its group, and waiting for that could deadlock: "
        .formatted(call, receive.describe());
  }

  /** Takes snapshots for the sends whose memory the spare call will write with this plan. */
  public void prepareCall(CallBatch batch, Plan plan) {
    CollectiveCall call = batch.calls.spare();
    call.plan = plan;
    for (int i = 0; i < batch.messages.size(); i++) {
      PointToPointCall earlier = batch.messages.get(i);
      if (earlier.sends() && call.writes(earlier.region())) {
        sendSnapshot(batch, earlier);
      }
    }
  }

  /** Delays the spare send, or stages the spare receive, if earlier calls use its memory. */
  public void prepareMessage(CallBatch batch) {
    PointToPointCall message = batch.messages.spare();
    if (!message.sends()) {
      if (batch.conflictsWith(message.region(), true)) {
        receiveLate(batch, message);
      }
      return;
    }
    for (int i = 0; i < batch.calls.size(); i++) {
      if (batch.calls.get(i).writes(message.region())) {
        message.callsBefore = i + 1;
      }
    }
  }

  /**
   * Makes a send go out from a copy of its data. The copy is made at the point where the send could
   * have started, so the send waits for no further collective.
   */
  private void sendSnapshot(CallBatch batch, PointToPointCall send) {
    try (Allocation staging = stagingFor(send)) {
      int place = send.callsBefore;
      for (int i = 0; i < batch.messages.size(); i++) {
        PointToPointCall other = batch.messages.get(i);
        other.callsBefore += other.callsBefore > place ? 1 : 0;
      }
      send.callsBefore = place + 1;
      CollectiveCall copy = batch.calls.insert(place);
      copy.setCopy(send, copying());
      copy.input().holdLike(send.region());
      moveTo(staging, send);
      copy.output().holdLike(send.region());
    }
  }

  /**
   * Redirects a receive to staging memory, which the follow-up batch copies to the caller's buffer.
   */
  private void receiveLate(CallBatch batch, PointToPointCall receive) {
    try (Allocation staging = stagingFor(receive)) {
      if (batch.followUp == null) {
        batch.followUp = new CallBatch();
      }
      CollectiveCall copy = batch.followUp.calls.insert(batch.followUp.calls.size());
      copy.setCopy(receive, copying());
      copy.output().holdLike(receive.region());
      receive.destination = copy.output();
      moveTo(staging, receive);
      copy.input().holdLike(receive.region());
    }
  }

  /**
   * Allocates staging memory. The caller may close it at once, since the regions that hold it keep
   * it until the batch is dropped.
   */
  private Allocation stagingFor(PointToPointCall message) {
    long bytes = message.region().span().bytes();
    return message.region().isOnDevice() ? deviceMemory.apply(bytes) : Allocation.of(bytes);
  }

  private static void moveTo(Allocation staging, PointToPointCall message) {
    Region region = message.region();
    long bytes = region.span().bytes();
    region.drop();
    region.holdNative(staging.address(), bytes, staging);
  }

  private Plan copying() {
    if (copying == null) {
      copying = Plan.copying(workspace);
    }
    return copying;
  }
}
