package io.jccl.internal.engine;

import io.jccl.internal.bootstrap.Member;
import io.jccl.internal.schedule.Operator;
import io.jccl.spi.Span;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;

/** Tells an {@link Observer} what one communicator's calls take. Allocates nothing. */
public final class Meter {
  private static final String BARRIER = "Barrier";
  private static final String SEND = "Send";
  private static final String RECEIVE = "Receive";

  private final Observer observer;
  private final List<Member> members;
  private long batchStartNanos;
  private long callStartNanos;

  public Meter(Observer observer, List<Member> members) {
    this.observer = observer;
    this.members = members;
  }

  /** All that {@link Observer#onCall} can name. */
  public static Stream<String> operators() {
    return Stream.concat(
        Stream.of(Operator.values()).map(Operator::toString), Stream.of(BARRIER, SEND, RECEIVE));
  }

  void startBatch() {
    batchStartNanos = System.nanoTime();
    callStartNanos = batchStartNanos;
  }

  /** The collectives of a batch follow one another. */
  void end(Call call) {
    long now = System.nanoTime();
    if (call.isBarrier()) {
      observer.onCall(BARRIER, 0, now - callStartNanos);
    } else if (!call.isCopy()) {
      long bytes = Math.max(call.input().span().bytes(), call.output().span().bytes());
      observer.onCall(call.operator().toString(), bytes, now - callStartNanos);
    }
    callStartNanos = now;
  }

  /** The messages of a batch all start with it. */
  void end(Message message) {
    Span data = message.region().span();
    observer.onCall(
        message.sends() ? SEND : RECEIVE, data.bytes(), System.nanoTime() - batchStartNanos);
  }

  void waited(BitSet peers, long nanos) {
    for (int peer = peers.nextSetBit(0); peer >= 0; peer = peers.nextSetBit(peer + 1)) {
      observer.onWait(members.get(peer), nanos);
    }
  }
}
