package io.jccl.internal.engine;

import io.jccl.internal.memory.Region;
import org.jspecify.annotations.Nullable;

/**
 * Calls that start together: one blocking call, or all calls of a group. Its <em>calls</em> are the
 * collectives, and its <em>messages</em> the sends and receives. Each of the two lists keeps a
 * reused object just past its end, the <em>spare</em>. A caller fills in the spare and then adds
 * it, which allocates nothing.
 */
public final class CallBatch {
  public final ReusingList<CollectiveCall> calls = new ReusingList<>(CollectiveCall::new);
  public final ReusingList<PointToPointCall> messages = new ReusingList<>(PointToPointCall::new);

  /**
   * This batch copies staged receives to the callers' buffers, once all calls and messages here
   * have ended; see {@link GroupOrder}.
   */
  @Nullable CallBatch followUp;

  /** The batch that must run once this one has ended, or null. */
  public @Nullable CallBatch followUp() {
    return followUp;
  }

  public void addCall(Plan plan) {
    calls.spare().plan = plan;
    calls.add();
  }

  /** Returns why the batch cannot run, or null if each send to the rank itself has its receive. */
  public @Nullable String obstacleAmongMessagesToSelf(int rank) {
    int send = nextToSelf(rank, true, 0);
    int receive = nextToSelf(rank, false, 0);
    while (send >= 0 || receive >= 0) {
      if (send < 0 || receive < 0 || !messages.get(send).matches(messages.get(receive))) {
        return messages.get(send < 0 ? receive : send).describe()
            + ", this rank itself, has no match of that type and count in the same group";
      }
      send = nextToSelf(rank, true, send + 1);
      receive = nextToSelf(rank, false, receive + 1);
    }
    return null;
  }

  void pairMessagesToSelf(int rank) {
    int receive = -1;
    for (int send = nextToSelf(rank, true, 0); send >= 0; send = nextToSelf(rank, true, send + 1)) {
      receive = nextToSelf(rank, false, receive + 1);
      messages.get(send).ownReceive = messages.get(receive);
    }
  }

  /** Returns the index of the next send to the rank itself, or receive from it, or -1. */
  public int nextToSelf(int rank, boolean sends, int from) {
    for (int i = from; i < messages.size(); i++) {
      if (messages.get(i).peer() == rank && messages.get(i).sends() == sends) {
        return i;
      }
    }
    return -1;
  }

  /**
   * Whether the batch conflicts with another use of this memory: it writes the memory, or it reads
   * the memory and the other use {@code writes}.
   */
  public boolean conflictsWith(Region region, boolean writes) {
    for (int i = 0; i < calls.size(); i++) {
      if (writes ? calls.get(i).touches(region) : calls.get(i).writes(region)) {
        return true;
      }
    }
    for (int i = 0; i < messages.size(); i++) {
      PointToPointCall message = messages.get(i);
      if ((writes || !message.sends()) && message.visibleRegion().overlaps(region)) {
        return true;
      }
    }
    return false;
  }

  /** How many of the calls and messages are on device memory. */
  public int countOnDevice() {
    int count = 0;
    for (int i = 0; i < calls.size(); i++) {
      count += calls.get(i).isOnDevice() ? 1 : 0;
    }
    for (int i = 0; i < messages.size(); i++) {
      count += messages.get(i).region().isOnDevice() ? 1 : 0;
    }
    return count;
  }

  public int size() {
    return calls.size() + messages.size();
  }

  /** Releases the callers' memory, and empties the batch. */
  public void drop() {
    for (int i = 0; i < calls.size(); i++) {
      calls.get(i).drop();
    }
    for (int i = 0; i < messages.size(); i++) {
      messages.get(i).drop();
    }
    calls.clear();
    messages.clear();
    if (followUp != null) {
      followUp.drop();
      followUp = null;
    }
  }
}
