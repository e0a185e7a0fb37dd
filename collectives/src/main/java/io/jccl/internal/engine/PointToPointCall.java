package io.jccl.internal.engine;

import io.jccl.ElementType;
import io.jccl.internal.failure.CallHistory;
import io.jccl.internal.failure.MismatchException;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.memory.Region;
import io.jccl.spi.Link;
import io.jccl.spi.Span;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A send or a receive, with its progress. Reused from call to call. */
public final class PointToPointCall {
  /** Messages have a link of their own, so they need no order relative to collectives. */
  public static final int USER_LINK = -1;

  private final Region region = new Region();
  private final long[] header = Signature.blank();
  private final long[] theirHeader = Signature.blank();
  private final Span span = new Span();
  private boolean sends;
  private int peer;
  private int linkId;
  private boolean pastHeader;
  private long doneBytes;
  private boolean done;

  /** The message before this one to the same peer, or from it, in the same batch. */
  @Nullable PointToPointCall previous;

  /** How many of the batch's first calls must end before this starts. */
  public int follows;

  /** For a send to the rank itself, its receive. */
  @Nullable PointToPointCall ownReceive;

  /** The caller's memory, for a receive whose region is staging memory. */
  @Nullable Region destination;

  /** Starts afresh; the region is held next. */
  public void set(boolean sends, int peer, int linkId, ElementType type, long count) {
    this.sends = sends;
    this.peer = peer;
    this.linkId = linkId;
    Signature.fillMessage(header, type, count);
    pastHeader = false;
    doneBytes = 0;
    done = false;
    follows = 0;
  }

  public Region region() {
    return region;
  }

  /** The memory that the caller sees read or written. A send of a snapshot has none left. */
  Region visibleRegion() {
    return destination == null ? region : destination;
  }

  public boolean sends() {
    return sends;
  }

  public int peer() {
    return peer;
  }

  public ElementType type() {
    return Signature.typeOf(header);
  }

  public long count() {
    return header[1];
  }

  /** False for the messages that measure a link. */
  boolean isUserCall() {
    return linkId == USER_LINK;
  }

  boolean isDone() {
    return done;
  }

  boolean mayStart(int endedCalls) {
    return !done && endedCalls >= follows && (previous == null || previous.done);
  }

  boolean advance(LinkSource links) throws BrokenLinkException {
    Link link = links.poll(peer, linkId);
    try {
      return link != null && (sends ? send(link) : receive(link));
    } catch (IOException e) {
      throw new BrokenLinkException(peer, e);
    }
  }

  private boolean send(Link link) throws IOException {
    pastHeader = pastHeader || link.sendHeader(header);
    if (!pastHeader) {
      return false;
    }
    long taken = isMoved() ? 0 : link.send(nextChunk(link), true);
    doneBytes += taken;
    done = isMoved() && link.flush();
    return taken > 0 || done;
  }

  private boolean receive(Link link) throws IOException {
    if (!pastHeader) {
      if (!link.receiveHeader(theirHeader)) {
        return false;
      }
      if (!Signature.match(header, theirHeader)) {
        throw new MismatchException(header, peer, theirHeader);
      }
      pastHeader = true;
    }
    long taken = isMoved() ? 0 : link.receive(nextChunk(link));
    doneBytes += taken;
    done = isMoved();
    return taken > 0 || done;
  }

  private boolean isMoved() {
    return doneBytes == region.span().bytes();
  }

  private Span nextChunk(Link link) {
    long left = region.span().bytes() - doneBytes;
    return span.pointInto(region.span(), doneBytes, Math.min(left, link.chunkBytes()));
  }

  boolean matches(PointToPointCall other) {
    return Signature.match(header, other.header);
  }

  /** Completes a send to this rank itself, and its receive. */
  void copyTo(PointToPointCall receive) {
    region.span().copyTo(receive.region.span(), region.span().bytes());
    done = true;
    receive.done = true;
  }

  public void recordIn(CallHistory history) {
    history.recordMessage(signatureWord(), count());
  }

  private long signatureWord() {
    return Signature.ofOneEnd(header, sends, peer);
  }

  String describe() {
    return Signature.describe(new long[] {signatureWord(), count()});
  }

  void drop() {
    region.drop();
    span.pointAt(0, 0);
    previous = null;
    ownReceive = null;
    destination = null;
  }
}
