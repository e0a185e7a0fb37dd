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

/**
 * A <em>message</em>, which is a send or a receive, with its progress. It is reused from call to
 * call.
 */
public final class PointToPointCall {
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

  /** How many of the batch's first collectives must end before this message starts. */
  public int callsBefore;

  /** The matching receive, if this is a send to the rank itself. */
  @Nullable PointToPointCall ownReceive;

  /** The caller's buffer, if this is a receive that was redirected to staging memory. */
  @Nullable Region destination;

  /** Sets the message up anew. The caller then points {@link #region} at its buffer. */
  public void set(boolean sends, int peer, int linkId, ElementType type, long count) {
    this.sends = sends;
    this.peer = peer;
    this.linkId = linkId;
    Signature.fillMessage(header, type, count);
    pastHeader = false;
    doneBytes = 0;
    done = false;
    callsBefore = 0;
  }

  public Region region() {
    return region;
  }

  /**
   * Returns the memory against which later calls are checked for conflicts. For a staged receive,
   * that is the caller's buffer. For a send that {@link GroupOrder} has pointed at a copy of its
   * data, it is the copy, so later calls may overwrite the caller's buffer.
   */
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

  /**
   * Whether the user made this call. The messages that measure a link at start-up are JCCL's own.
   */
  boolean isUserCall() {
    return linkId == LinkIds.USER_MESSAGES;
  }

  boolean isDone() {
    return done;
  }

  boolean mayStart(int endedCalls) {
    return !done && endedCalls >= callsBefore && (previous == null || previous.done);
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
