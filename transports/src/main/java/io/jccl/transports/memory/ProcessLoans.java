package io.jccl.transports.memory;

import io.jccl.internal.memory.Allocation;
import io.jccl.internal.memory.BackingFile;
import io.jccl.presets.HostKernels;
import io.jccl.spi.Span;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Between processes, which can reach only each other's shared buffers.
 *
 * <p>A rank that has just read a loan holds its cache lines. So when its next send is to replace
 * those very bytes, as in an AllReduce in place, the owner <em>invites</em> it to write them there.
 *
 * <p>A peer may die or freeze at any point, so a recall cannot wait for it. A reader checks
 * afterwards that the loan was still good, and a writer that does not finish loses the pages.
 */
final class ProcessLoans implements Loans {
  /** Below this, copying is quicker than waiting for the peer to read. */
  private static final int LEAST_BYTES = 32 << 10;

  private static final long WRITE_PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  // The states of a ring's invitation.
  private static final long NONE = 0;
  static final long INVITED = 1;
  static final long WRITING = 2;
  private static final long WRITTEN = 3;

  private final boolean inReach;
  private final Ring outgoing;
  private final Ring incoming;
  private final PeerBuffers peerBuffers;
  private final long[] note = new long[Ring.NOTE_WORDS];
  private final Span lent = new Span();
  private final Span invited = new Span();

  /** Where the latest loans began. Each pass makes two, and the peer may be a pass behind. */
  private final long[] recentLoans = new long[4];

  private int loans;

  private @Nullable Allocation lentFrom;
  private @Nullable Allocation invitedInto;

  /** Without a process id, nothing is lent either way. */
  ProcessLoans(Ring outgoing, Ring incoming, OptionalLong peerPid) {
    this.inReach = peerPid.isPresent();
    this.outgoing = outgoing;
    this.incoming = incoming;
    this.peerBuffers = new PeerBuffers(peerPid.orElse(0));
  }

  @Override
  public boolean lend(Span source, long frame) {
    Allocation shared =
        inReach && source.bytes() >= LEAST_BYTES ? describe(source, source.bytes()) : null;
    if (shared == null) {
      return false;
    }
    lentFrom = shared;
    outgoing.putWords(Ring.noteOf(frame), note);
    recentLoans[loans++ & recentLoans.length - 1] = source.address();
    lent.pointAt(source.address(), source.bytes());
    return true;
  }

  /** Fills the note in, and returns the shared buffer that the bytes lie in, if any. */
  private @Nullable Allocation describe(Span span, long bytes) {
    Allocation allocation = span.isNative() ? Allocation.containing(span.address(), bytes) : null;
    BackingFile file = allocation == null ? null : allocation.file();
    if (allocation == null || file == null) {
      return null;
    }
    PeerBuffers.describe(note, file, span.address() - allocation.address());
    return allocation;
  }

  @Override
  public void serve() throws IOException {
    if (outgoing.invitation() == INVITED) {
      outgoing.getWords(Ring.INVITATION_NOTE_AT, note);
      long target = peerBuffers.addressOf(note);
      if (outgoing.changeInvitation(INVITED, WRITING)) {
        HostKernels.copy(target, lent.address(), lent.bytes());
        outgoing.changeInvitation(WRITING, WRITTEN);
      }
    }
  }

  @Override
  public void onReturned() {
    lentFrom = null;
  }

  @Override
  public void beginReading(long frame, Span into, int offset, long bytes) throws IOException {
    incoming.getWords(Ring.noteOf(frame), note);
    into.pointAt(peerBuffers.addressOf(note) + offset, bytes);
  }

  @Override
  public void endReading() throws IOException {
    // Pairs with the recall, which is seen before any change that its caller then makes.
    VarHandle.acquireFence();
    if (incoming.isRecalled()) {
      throw Ring.recalledByPeer();
    }
  }

  @Override
  public boolean invites(Span target, int bytes) {
    if (invitedInto == null && target.bytes() >= bytes && wasJustLent(target)) {
      invitedInto = describe(target, bytes);
      if (invitedInto != null) {
        invited.pointAt(target.address(), bytes);
        incoming.putWords(Ring.INVITATION_NOTE_AT, note);
        incoming.changeInvitation(NONE, INVITED);
      }
    }
    return invitedInto != null;
  }

  private boolean wasJustLent(Span target) {
    return target.isNative() && ArrayUtils.contains(recentLoans, target.address());
  }

  @Override
  public boolean takeWritten() {
    if (incoming.invitation() != WRITTEN) {
      return false;
    }
    incoming.changeInvitation(WRITTEN, NONE);
    invitedInto = null;
    return true;
  }

  @Override
  public void recall() {
    if (lentFrom != null) {
      outgoing.recall();
      Objects.requireNonNull(lentFrom.file()).keepForPeers();
      lentFrom = null;
    }
    if (invitedInto != null && !withdrawInvitation()) {
      invitedInto.unshare(invited.address(), invited.bytes());
    }
    invitedInto = null;
  }

  private boolean withdrawInvitation() {
    long start = System.nanoTime();
    incoming.changeInvitation(INVITED, NONE);
    while (incoming.invitation() == WRITING) {
      if (System.nanoTime() - start > WRITE_PATIENCE_NANOS) {
        return false;
      }
      Thread.yield();
    }
    return true;
  }

  @Override
  public void close() {
    peerBuffers.close();
  }
}
