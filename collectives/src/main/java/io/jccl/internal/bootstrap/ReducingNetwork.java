package io.jccl.internal.bootstrap;

import io.jccl.ElementType;
import io.jccl.ReduceOp;
import java.io.IOException;

/** A network that all-reduces by itself, as a plugin's CollNet table offers it. */
public interface ReducingNetwork {
  int HANDLE_BYTES = 128;

  /** How many reductions a group can have under way. */
  int MOST_REQUESTS = 8;

  /** A transport whose network may be able to reduce. */
  interface Source {
    /**
     * Starts that part of the network.
     *
     * @throws IOException to say why it cannot
     */
    ReducingNetwork reducingNetwork() throws IOException;
  }

  boolean supports(ElementType type, ReduceOp op) throws IOException;

  /** Begins to form a group. The groups of different lanes take different devices in turn. */
  Invitation listen(int lane) throws IOException;

  /** One member's way into a group. */
  interface Invitation extends AutoCloseable {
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

  /** Members that start the same reductions in the same order. Nothing here blocks. */
  interface Group extends AutoCloseable {
    /** Returns the key under which a reduction may use host memory. */
    long register(long address, int bytes) throws IOException;

    void deregister(long key);

    /** Returns a request, or 0 if the caller is to try again. */
    long start(
        long input,
        long inputKey,
        long output,
        long outputKey,
        int count,
        ElementType type,
        ReduceOp op)
        throws IOException;

    /** A request that is done may not be asked about again. */
    boolean isDone(long request) throws IOException;

    @Override
    void close();
  }
}
