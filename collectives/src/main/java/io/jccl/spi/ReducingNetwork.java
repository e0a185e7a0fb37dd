package io.jccl.spi;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.io.IOException;

/**
 * A network that all-reduces by itself, in its switches, which NCCL calls CollNet. One rank of each
 * host joins a group, and the group's members then start reductions together. A transport offers it
 * through {@link Transport#reducingNetwork}.
 */
public interface ReducingNetwork {
  /** The size of the handle by which the members of a group find each other. */
  int HANDLE_BYTES = 128;

  /** How many reductions a group can have under way. */
  int MAX_REQUESTS = 8;

  /** Returns whether the network can reduce this type in this way. */
  boolean supports(ElementType type, ReduceOp op) throws IOException;

  /**
   * Begins to form a group. A vector is cut over several groups that work in parallel.
   *
   * @param index tells those groups apart, from 0, so that each can take another device
   */
  PendingGroup listen(int index) throws IOException;

  /** One member's end of a group that is being formed. */
  interface PendingGroup extends AutoCloseable {
    /** Returns the {@link #HANDLE_BYTES} bytes that JCCL gives to all other members. */
    byte[] handle();

    /**
     * Blocks until all members have come, and cannot be interrupted.
     *
     * @param handles the handles of all members, one after another
     * @param member this rank's position among them
     */
    Group connect(byte[] handles, int member) throws IOException;

    /** Stops listening. A group that has connected stays open. */
    @Override
    void close();
  }

  /**
   * One member's end of a group. All members start the same reductions in the same order, and no
   * method blocks.
   */
  interface Group extends AutoCloseable {
    /** Returns the key under which a reduction may use host memory. */
    long register(long address, int bytes) throws IOException;

    /** Ends a registration, by the key that {@link #register} returned. */
    void deregister(long key);

    /**
     * Starts an all-reduce of {@code count} elements, between two addresses in registered memory.
     * Returns its request, or 0 if the caller is to try again.
     */
    long start(
        long input,
        long inputKey,
        long output,
        long outputKey,
        int count,
        ElementType type,
        ReduceOp op)
        throws IOException;

    /** Tests a request. Once this has returned true, the request must not be tested again. */
    boolean isDone(long request) throws IOException;

    /** Leaves the group. */
    @Override
    void close();
  }
}
