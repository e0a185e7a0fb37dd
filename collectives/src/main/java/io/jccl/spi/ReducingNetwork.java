package io.jccl.spi;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.io.IOException;

/**
 * A network that all-reduces by itself, in its switches, which NCCL calls CollNet. One rank of each
 * host joins a group, and the group's members then start reductions together.
 */
public interface ReducingNetwork {
  /** The size of the handle by which the members of a group find each other. */
  int HANDLE_BYTES = 128;

  /** How many reductions a group can have under way. */
  int MOST_REQUESTS = 8;

  boolean supports(ElementType type, ReduceOp op) throws IOException;

  /**
   * Begins to form the group of one of several parallel paths, which may each take another device.
   */
  Invitation listen(int lane) throws IOException;

  /** One member's end of a group that is being formed. */
  interface Invitation extends AutoCloseable {
    /** The handle, which JCCL gives to all other members. */
    byte[] handle();

    /**
     * Blocks until all members have come, and cannot be interrupted.
     *
     * @param handles those of all members, one after another
     */
    Group connect(byte[] handles, int member) throws IOException;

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

    void deregister(long key);

    /** Starts an all-reduce. Returns its request, or 0 if the caller is to try again. */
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

    @Override
    void close();
  }
}
