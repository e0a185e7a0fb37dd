package io.jccl.internal.collnet;

import static io.jccl.spi.ReducingNetwork.MAX_REQUESTS;

import io.jccl.ElementType;
import io.jccl.JcclException;
import io.jccl.JcclException.Reason;
import io.jccl.ReduceOp;
import io.jccl.internal.engine.GroupLink;
import io.jccl.internal.failure.Fault;
import io.jccl.internal.failure.Health;
import io.jccl.internal.failure.Signature;
import io.jccl.internal.memory.Allocation;
import io.jccl.presets.HostKernels;
import io.jccl.spi.ReducingNetwork;
import io.jccl.spi.Span;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * A link to a network that reduces: what a rank sends comes back reduced over its group. A group
 * has one rank of each server, which is that server's <em>head</em>. All heads must make the same
 * requests, so a message is cut at every {@code slotBytes}, however its bytes come in.
 *
 * <p>No header crosses such a network, so the heads <em>vote</em> on the call's {@link Signature},
 * which says what call a rank is in: each message begins with a sum of the signature's bits, as
 * floats. The heads agree if each sum is 0 or the number of heads. The data follows without
 * waiting, but no result is given out before the vote is counted.
 */
public final class CollNetLink implements GroupLink {
  private static final int VOTE_BITS = 2 * Long.SIZE;
  public static final int MIN_SLOT_BYTES = VOTE_BITS * Float.BYTES;

  /**
   * After a failed vote the link waits this long before it fails. Meanwhile the waiting ranks
   * compare their calls over the control connections, which gives an error that names the ranks
   * that differ.
   */
  private static final long DIAGNOSIS_NANOS = 2_000_000_000;

  /**
   * The heads of one group, as one of them sees them.
   *
   * @param self this rank's index in {@code ranks}
   * @param messagesOfPrevious how many messages the head before this one took part in, once it has
   *     closed its communicator; until then {@link Long#MAX_VALUE}
   */
  public record Heads(List<Integer> ranks, int self, LongSupplier messagesOfPrevious) {
    public int rankAhead(int distance) {
      return ranks.get(Math.floorMod(self + distance, ranks.size()));
    }
  }

  private final ReducingNetwork.Group group;
  private final Heads heads;
  private final Health health;
  private final int slotBytes;
  private final Allocation memory;
  private final FloatBuffer floats;
  private final long inputs;
  private final long outputs;
  private final long key;
  private final long[] header = Signature.blank();
  private final long[] requests = new long[MAX_REQUESTS];
  private final int[] sizes = new int[MAX_REQUESTS];

  // These count requests, each of which has a slot: consumed <= finished <= started <= filled.
  private long filled;
  private long started;
  private long finished;
  private long consumed;

  private long messages;

  /** The number of the request that holds the current message's vote. */
  private long vote = -1;

  private boolean voteFailed;
  private long voteFailedNanos;
  private ElementType type = ElementType.FLOAT32;
  private ReduceOp op = ReduceOp.SUM;
  private long unsentBytes;
  private int filledBytes;
  private int readBytes;

  /** Makes a link, which owns the group unless this throws. */
  public CollNetLink(ReducingNetwork.Group group, Heads heads, int slotBytes, Health health)
      throws IOException {
    this.group = group;
    this.heads = heads;
    this.health = health;
    this.slotBytes = slotBytes;
    int half = MAX_REQUESTS * slotBytes;
    memory = Allocation.of(2L * half);
    inputs = memory.address();
    outputs = inputs + half;
    floats = HostKernels.bufferAt(inputs, 2 * half).order(ByteOrder.nativeOrder()).asFloatBuffer();
    try {
      key = group.register(inputs, 2 * half);
    } catch (IOException e) {
      memory.close();
      throw e;
    }
  }

  public Heads heads() {
    return heads;
  }

  /** How many messages the link has begun. */
  public long messages() {
    return messages;
  }

  @Override
  public void addOtherRanks(BitSet ranks) {
    for (int member = 0; member < heads.ranks().size(); member++) {
      if (member != heads.self()) {
        ranks.set(heads.ranks().get(member));
      }
    }
  }

  @Override
  public int chunkBytes() {
    return slotBytes;
  }

  @Override
  public boolean sendHeader(long[] signature) {
    if (consumed < filled) {
      return false;
    }
    System.arraycopy(signature, 0, header, 0, HEADER_WORDS);
    type = Signature.typeOf(header);
    op = Signature.reduceOpOf(header);
    unsentBytes = header[2];
    messages++;
    vote = filled;
    int first = offsetOf(vote) / Float.BYTES;
    for (int bit = 0; bit < VOTE_BITS; bit++) {
      floats.put(first + bit, (float) signatureBit(bit));
    }
    finishSlot(MIN_SLOT_BYTES);
    advance();
    return true;
  }

  private int signatureBit(int bit) {
    return (int) (header[bit / Long.SIZE] >>> bit % Long.SIZE) & 1;
  }

  @Override
  public long send(Span source, boolean allowsZeroCopy) {
    if (filled - consumed == MAX_REQUESTS || voteFailed) {
      return 0;
    }
    int length = (int) Math.min(source.bytes(), slotBytes - filledBytes);
    source.copyTo(inputs + offsetOf(filled) + filledBytes, length);
    filledBytes += length;
    unsentBytes -= length;
    if (filledBytes == slotBytes || unsentBytes == 0) {
      finishSlot(filledBytes);
      filledBytes = 0;
      advance();
    }
    return length;
  }

  private void finishSlot(int bytes) {
    sizes[indexOf(filled++)] = bytes;
  }

  /**
   * Starts the requests of all full slots. A partly filled slot waits for the rest of its message.
   */
  @Override
  public boolean flush() {
    if (started < filled) {
      advance();
    }
    return started == filled;
  }

  private void advance() {
    try {
      while (started < filled && start(started)) {
        started++;
      }
      // Requests after the vote are tested only once the vote has passed, since heads that are in a
      // different call may never start them.
      long limit = consumed > vote ? started : Math.min(started, vote + 1);
      while (finished < limit && group.isDone(requests[indexOf(finished)])) {
        finished++;
      }
    } catch (IOException e) {
      health.awaitExplanation(this::hasPreviousLeft);
      throwIfPreviousLeft();
      String text = "CollNet broke while rank %s was in %s: %s";
      throw Fault.of(Reason.LOST, text.formatted(heads.rankAhead(0), describe(), e.getMessage()))
          .toException("", e);
    }
  }

  private boolean start(long number) throws IOException {
    ElementType carried = number == vote ? ElementType.FLOAT32 : type;
    long request =
        group.start(
            inputs + offsetOf(number),
            key,
            outputs + offsetOf(number),
            key,
            sizes[indexOf(number)] / carried.bytes(),
            carried,
            number == vote ? ReduceOp.SUM : op);
    requests[indexOf(number)] = request;
    return request != 0;
  }

  private boolean hasResult() {
    if (consumed == finished) {
      advance();
      throwIfPreviousLeft();
    }
    return consumed < finished;
  }

  /**
   * Whether the previous head closed before this message. A switch does not show that a head has
   * gone, so each head watches the one before it.
   */
  private boolean hasPreviousLeft() {
    return heads.messagesOfPrevious().getAsLong() < messages;
  }

  private void throwIfPreviousLeft() {
    if (hasPreviousLeft()) {
      throw Fault.peerClosed(heads.rankAhead(-1), heads.rankAhead(0), describe())
          .toException("", null);
    }
  }

  @Override
  public boolean receiveHeader(long[] signature) {
    if (voteFailed && System.nanoTime() - voteFailedNanos > DIAGNOSIS_NANOS) {
      throw disagreement();
    }
    if (voteFailed || consumed != vote || !hasResult()) {
      return false;
    }
    int first = (MAX_REQUESTS * slotBytes + offsetOf(vote)) / Float.BYTES;
    for (int bit = 0; bit < VOTE_BITS; bit++) {
      voteFailed |= floats.get(first + bit) != (float) (signatureBit(bit) * heads.ranks().size());
    }
    if (voteFailed) {
      voteFailedNanos = System.nanoTime();
      return false;
    }
    consumed++;
    System.arraycopy(header, 0, signature, 0, HEADER_WORDS);
    return true;
  }

  private JcclException disagreement() {
    String text =
        "the ranks disagree, or CollNet reduces wrongly: rank %s is in %s, but not all servers are"
            .formatted(heads.rankAhead(0), describe());
    return Fault.mismatch(Signature.sequenceOf(header), text).toException("", null);
  }

  @Override
  public long peek(Span into, long wantedBytes) {
    long length = available(wantedBytes);
    into.pointAt(front(), length);
    return length;
  }

  @Override
  public void release(long bytes) {
    readBytes += (int) bytes;
    if (readBytes == sizes[indexOf(consumed)]) {
      readBytes = 0;
      consumed++;
    }
  }

  @Override
  public long receive(Span target) {
    long length = available(target.bytes());
    if (length > 0) {
      target.copyFrom(front(), length);
      release(length);
    }
    return length;
  }

  private long available(long wantedBytes) {
    return hasResult() ? Math.min(wantedBytes, sizes[indexOf(consumed)] - readBytes) : 0;
  }

  private long front() {
    return outputs + offsetOf(consumed) + readBytes;
  }

  private static int indexOf(long request) {
    return (int) (request % MAX_REQUESTS);
  }

  private int offsetOf(long request) {
    return indexOf(request) * slotBytes;
  }

  private String describe() {
    return Signature.describe(header);
  }

  @Override
  public void close() {
    group.deregister(key);
    group.close();
    memory.close();
  }
}
