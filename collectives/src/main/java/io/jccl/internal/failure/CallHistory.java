package io.jccl.internal.failure;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a rank's collectives and keeps the signatures of the latest. The engine writes, and any
 * thread reads.
 *
 * <p>Ranks that disagree on a call may pick different algorithms, and then wait on links that no
 * header ever crosses. So a rank that has waited for a while sends an <em>inquiry</em>, which holds
 * its {@link Signature}, to the peers it waits for, over the control connections, and each compares
 * it with its own history.
 */
public final class CallHistory {
  private static final int CALLS = 256;
  private static final int CALLS_SHOWN = 3;
  private static final int CALLS_COMPARED = 16;

  /**
   * The words after the collectives' entries hold the latest send or receive, the number of the
   * collective before it, the number of the latest collective, and whether the rank is in a call.
   */
  private static final int MESSAGE = 2 * CALLS;

  private static final int MESSAGE_AFTER = MESSAGE + 2;
  private static final int LATEST = MESSAGE + 3;
  private static final int BUSY = MESSAGE + 4;

  /**
   * This is a ring buffer in which each collective takes two words: words 0 and 1 of its signature.
   */
  private final AtomicLongArray words = new AtomicLongArray(BUSY + 1);

  /** The latest call's number. JCCL's own calls at start-up count from far above the user's. */
  private long sequence = Signature.START_UP;

  /** This is the digest of all calls so far, part of which goes into each signature. */
  private long digest;

  private volatile boolean started;

  /** Ends start-up, so that the user's calls count from 1. */
  public void restartNumbering() {
    sequence = 0;
    digest = 0;
    words.set(MESSAGE, 0);
    words.set(LATEST, 0);
    started = true;
  }

  /** Numbers the next call, and writes its signature to {@code header}. */
  public void recordCollective(long word, long count, long[] header) {
    digest = Signature.fill(header, ++sequence, word, count, digest);
    put(indexOf(sequence), header[0], header[1]);
    words.setRelease(LATEST, sequence);
  }

  public void recordMessage(long word, long count) {
    words.setRelease(MESSAGE_AFTER, sequence);
    put(MESSAGE, word, count);
  }

  public void setBusy(boolean busy) {
    words.setRelease(BUSY, busy ? 1 : 0);
  }

  public boolean isBusy() {
    return words.get(BUSY) != 0;
  }

  /** Clears the first word while it writes the second, so that a reader notices the change. */
  private void put(int at, long first, long second) {
    words.setRelease(at, 0);
    words.setRelease(at + 1, second);
    words.setRelease(at, first);
  }

  /** Returns an entry, or null if it is empty or was rewritten while it was read. */
  private long @Nullable [] get(int at) {
    long[] entry = {words.get(at), words.get(at + 1), 0};
    return entry[0] != 0 && entry[0] == words.get(at) ? entry : null;
  }

  private static int indexOf(long number) {
    return 2 * (int) (number & CALLS - 1);
  }

  /** Returns a call's signature, or null if the call is yet to come or no longer kept. */
  public long @Nullable [] call(long number) {
    long[] entry = get(indexOf(number));
    return entry != null && Signature.distance(number, Signature.sequenceOf(entry)) == 0
        ? entry
        : null;
  }

  /** The number of the latest collective. */
  public long latest() {
    return words.get(LATEST);
  }

  /** Whether the latest collective can end on one rank before another has even begun it. */
  public boolean latestCanEndAlone() {
    long[] last = call(latest());
    return last != null && Signature.hasRoot(last);
  }

  /**
   * Returns a text that is equal on two ranks if they agree on all calls up to this one, or null
   * where {@link #call} does.
   */
  public @Nullable String fingerprint(long number) {
    long[] entry = call(number);
    return entry == null ? null : Arrays.toString(entry);
  }

  /** Describes the calls that lead up to this number, as far as the rank has made them. */
  public List<String> callsUpTo(long number) {
    return LongStream.rangeClosed(Math.max(1, number - CALLS_COMPARED + 1), number)
        .mapToObj(this::call)
        .filter(Objects::nonNull)
        .map(Signature::describe)
        .toList();
  }

  /** Describes the rank's last calls for a report, newest first. */
  public String lastCalls() {
    if (!started) {
      return "starting up";
    }
    long newest = latest();
    long[] message = get(MESSAGE);
    List<String> calls = new ArrayList<>();
    for (long number = newest; number > newest - CALLS_SHOWN; number--) {
      if (message != null && words.get(MESSAGE_AFTER) == number) {
        calls.add(Signature.describe(message));
      }
      long[] entry = number > 0 ? call(number) : null;
      if (entry != null) {
        calls.add(Signature.describe(entry));
      }
    }
    String state = isBusy() ? "in " : "after ";
    return calls.isEmpty() ? "no call yet" : state + String.join("; ", calls);
  }

  /** Returns the latest call's signature as bytes, for a peer's {@link #disagreement}. */
  public byte[] inquiry() {
    int at = indexOf(sequence);
    return inquiry(new long[] {words.get(at), words.get(at + 1)});
  }

  public static byte[] inquiry(long[] call) {
    return ByteBuffer.allocate(2 * Long.BYTES).putLong(call[0]).putLong(call[1]).array();
  }

  /**
   * Returns how a peer's call differs from this rank's of the same number, or null if it does not
   * or if that call is not kept here.
   */
  public @Nullable Fault disagreement(int rank, int peer, byte[] inquiry) {
    ByteBuffer bytes = ByteBuffer.wrap(inquiry);
    return disagreement(rank, peer, new long[] {bytes.getLong(), bytes.getLong(), 0});
  }

  private @Nullable Fault disagreement(int rank, int peer, long[] theirs) {
    long[] mine = call(Signature.sequenceOf(theirs));
    return mine == null || (mine[0] == theirs[0] && mine[1] == theirs[1])
        ? null
        : Signature.mismatch(rank, mine, peer, theirs);
  }

  /**
   * Explains an unexpected header. If it belongs to another of this rank's calls, it is compared
   * with that call and not with the running one.
   */
  public Fault explain(int rank, MismatchException found) {
    Fault ofThatCall =
        Signature.isMessage(found.theirs) ? null : disagreement(rank, found.peer, found.theirs);
    return ofThatCall != null
        ? ofThatCall
        : Signature.mismatch(rank, found.mine, found.peer, found.theirs);
  }
}
