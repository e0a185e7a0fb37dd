package io.jccl;

import io.jccl.ObjectFailures.Failure;
import io.jccl.internal.codec.ObjectCodec;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One collective on objects, made of collectives on bytes. The ranks exchange the objects' lengths,
 * then the small objects at once, then each large one as an {@link ObjectStream}. A rank that fails
 * to write or read an object still makes all these calls. At the end the ranks agree on the
 * outcome, so that they all return or all throw.
 */
final class ObjectCalls {
  /** The most bytes that a call's small objects take together. */
  private static final int SMALL_BYTES = 8 << 20;

  /**
   * This stack has room for some 200,000 nested objects. The system commits only the used pages.
   */
  private static final long DEEP_STACK_BYTES = 256L << 20;

  private static final int EVERY_RANK = -1;

  // A rank sends one of these in place of a length if its object is large or cannot be serialized.
  private static final long LARGE = -1;
  private static final long REFUSED = -2;

  private static final ObjectCodec CODEC = ObjectCodec.load();

  private final Communicator comm;
  private final ObjectFailures failures;
  private final @Nullable Object[] values;

  ObjectCalls(Communicator comm) {
    this.comm = comm;
    this.failures = new ObjectFailures(comm);
    this.values = new Object[comm.size()];
  }

  @Nullable Object broadcast(@Nullable Object value, int root) {
    run(value, root);
    return values[root];
  }

  List<@Nullable Object> allGather(@Nullable Object value) {
    run(value, EVERY_RANK);
    return Collections.unmodifiableList(Arrays.asList(values));
  }

  /**
   * Exchanges the objects on the caller's thread, whose locks and thread-locals users' code may
   * need. Only if a rank's stack overflows do all ranks try again on threads with deep stacks.
   */
  private void run(@Nullable Object value, int root) {
    Optional<Failure> failure;
    try {
      failure = exchange(value, root);
      if (failure.isPresent() && failure.get().isStackOverflow()) {
        try (HelperThread deep = new HelperThread(comm, DEEP_STACK_BYTES)) {
          failure = deep.call(() -> exchange(value, root));
        }
      }
    } catch (VirtualMachineError e) {
      // This rank has missed a collective, so the others would wait for it in vain.
      JcclException fatal = new JcclException("cannot exchange objects: " + e, e);
      comm.abort(fatal);
      throw fatal;
    }
    if (failure.isPresent()) {
      throw failure.get().refusal();
    }
  }

  private Optional<Failure> exchange(@Nullable Object value, int root) {
    Arrays.fill(values, null);
    values[comm.rank()] = value;
    SmallObject mine =
        new SmallObject(root == EVERY_RANK ? SMALL_BYTES / comm.size() : SMALL_BYTES);
    boolean sends = root == EVERY_RANK || root == comm.rank();
    long[] lengths = shareLengths(sends ? encodeIfSmall(value, mine) : 0, root);
    if (Arrays.stream(lengths).noneMatch(length -> length == REFUSED)) {
      moveSmall(mine, lengths, root);
      for (int sender = 0; sender < comm.size(); sender++) {
        if (lengths[sender] == LARGE) {
          moveLarge(sender);
        }
      }
    }
    return failures.agree();
  }

  /** Returns the object's length, or {@link #LARGE} or {@link #REFUSED}. */
  private long encodeIfSmall(@Nullable Object value, SmallObject out) {
    try {
      CODEC.encode(value, out);
    } catch (Throwable e) {
      if (!out.overflowed) {
        failures.noteWrite(value, e);
        return REFUSED;
      }
    }
    return out.overflowed ? LARGE : out.bytes.size();
  }

  private long[] shareLengths(long mine, int root) {
    long[] lengths = new long[comm.size()];
    lengths[comm.rank()] = mine;
    if (root == EVERY_RANK) {
      comm.allGather(Buffer.of(new long[] {mine}), Buffer.of(lengths));
    } else {
      comm.broadcast(Buffer.of(lengths).slice(root, 1), root);
    }
    return lengths;
  }

  private void moveSmall(SmallObject mine, long[] lengths, int root) {
    long[] counts = Arrays.stream(lengths).map(length -> Math.max(0, length)).toArray();
    long[] offsets = new long[comm.size()];
    Arrays.setAll(offsets, rank -> rank == 0 ? 0 : offsets[rank - 1] + counts[rank - 1]);
    byte[] all = new byte[(int) Arrays.stream(counts).sum()];
    Buffer input = Buffer.of(mine.overflowed ? new byte[0] : mine.bytes.toByteArray());
    if (root == EVERY_RANK) {
      comm.allGatherV(input, Buffer.of(all), counts, offsets);
    } else {
      comm.broadcast(input, Buffer.of(all), root);
    }
    for (int sender = 0; sender < comm.size(); sender++) {
      if (sender != comm.rank() && counts[sender] > 0) {
        InputStream in = new ByteArrayInputStream(all, (int) offsets[sender], (int) counts[sender]);
        int from = sender;
        decode(in, sender).ifPresent(cause -> failures.noteRead(from, cause));
      }
    }
  }

  /**
   * Broadcasts one rank's large object. If the communicator fails while the codec runs, the
   * exception is noted as a failure to write or read the object. The next collective then throws
   * the communicator's failure in its place.
   */
  private void moveLarge(int sender) {
    try (ObjectStream stream = new ObjectStream(comm, sender)) {
      if (sender == comm.rank()) {
        try {
          CODEC.encode(values[sender], stream.sink());
        } catch (Throwable e) {
          failures.noteWrite(values[sender], e);
        }
        stream.finish();
      } else {
        Optional<Throwable> failure;
        do {
          failure = decode(stream.source(), sender);
        } while (stream.drain());
        failure.ifPresent(cause -> failures.noteRead(sender, cause));
      }
    }
  }

  /** Stores the sender's object, or returns why it cannot be read. */
  private Optional<Throwable> decode(InputStream in, int sender) {
    try {
      values[sender] = CODEC.decode(in);
      return Optional.empty();
    } catch (Throwable e) {
      return Optional.of(e);
    }
  }

  /** Collects an object's bytes, and stops the codec once they exceed a limit. */
  private static final class SmallObject extends ObjectCodec.Sink {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final int maxBytes;
    private boolean overflowed;

    SmallObject(int maxBytes) {
      this.maxBytes = maxBytes;
    }

    @Override
    public void write(int oneByte) throws IOException {
      write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] more, int offset, int length) throws IOException {
      overflowed |= length > maxBytes - bytes.size();
      if (overflowed) {
        throw new IOException("the object is to be sent in pieces");
      }
      bytes.write(more, offset, length);
    }

    @Override
    public void restart() {
      bytes.reset();
    }
  }
}
