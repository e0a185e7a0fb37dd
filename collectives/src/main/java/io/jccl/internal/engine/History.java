package io.jccl.internal.engine;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a rank's collectives and keeps the signatures of the latest.
 *
 * <p>Ranks that disagree on a call may pick different algorithms, and then wait on links that no
 * header ever crosses. So a rank that has waited for a while sends its signature to the peers it
 * waits for, over the control connections, and each compares it with its own history.
 */
public final class History {
  private static final int CALLS = 256;

  /** Words 0 and 1 of each signature. The engine writes, and the network thread reads. */
  private final AtomicLongArray words = new AtomicLongArray(2 * CALLS);

  /** The calls of start-up count from here, far from the user's, which count from 1. */
  private long sequence = Signature.START_UP;

  /** Ends start-up. */
  public void restartNumbering() {
    sequence = 0;
  }

  /** Numbers the next call, and writes its signature to {@code header}. */
  void record(Call call, long[] header) {
    Signature.fill(header, ++sequence, call);
    int at = indexOf(header);
    words.setRelease(at, 0);
    words.setRelease(at + 1, header[1]);
    words.setRelease(at, header[0]);
  }

  private static int indexOf(long[] header) {
    return 2 * (int) (Signature.sequenceOf(header) % CALLS);
  }

  /** The latest call's signature, for a peer's {@link #disagreement}. */
  byte[] inquiry() {
    int at = 2 * (int) (sequence % CALLS);
    return ByteBuffer.allocate(2 * Long.BYTES)
        .putLong(words.get(at))
        .putLong(words.get(at + 1))
        .array();
  }

  /** How a peer's call differs from this rank's of the same number; null if it is not known to. */
  public @Nullable String disagreement(int rank, int peer, byte[] inquiry) {
    ByteBuffer bytes = ByteBuffer.wrap(inquiry);
    long[] theirs = {bytes.getLong(), bytes.getLong(), 0};
    int at = indexOf(theirs);
    long[] mine = {words.get(at), words.get(at + 1), 0};
    boolean comparable =
        mine[0] != 0
            && mine[0] == words.get(at)
            && Signature.sequenceOf(mine) == Signature.sequenceOf(theirs);
    return comparable && !Signature.match(mine, theirs)
        ? Signature.mismatch(rank, mine, peer, theirs)
        : null;
  }
}
