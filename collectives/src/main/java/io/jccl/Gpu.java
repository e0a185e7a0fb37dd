package io.jccl;

import io.jccl.internal.session.Session;
import java.lang.ref.Reference;

/**
 * A rank's GPU. A call on its buffers runs there, and like any call returns when it is done; their
 * contents must be ready when it is made. {@link #enqueue} orders calls on a stream instead.
 *
 * <p>The buffers of a call or a group must be either all on the GPU or all on the host, and all
 * ranks must choose alike. A stream is a {@code cudaStream_t} of this GPU's primary context; 0 is
 * the default stream.
 */
public final class Gpu {
  private final Session session;

  /**
   * Keeps the communicator reachable while its GPU is in use, since an unreachable one gets closed.
   */
  private final Communicator communicator;

  Gpu(Communicator communicator) {
    this.communicator = communicator;
    this.session = communicator.session();
  }

  /** The GPU's number in this process, as {@code cudaSetDevice} takes it. */
  public int index() {
    return session.gpu().accelerator().index();
  }

  /** The name of the card. */
  public String name() {
    return session.gpu().accelerator().card().name();
  }

  /**
   * Allocates zeroed memory on this GPU. It is freed like memory from {@link Buffer#allocate}, but
   * not while a call on a stream or in a CUDA graph still uses it.
   *
   * @throws JcclException if there is no room, which fails the communicator on every rank
   */
  public Buffer allocate(ElementType type, long count) {
    try {
      return Buffer.allocate(type, count, session.gpu()::allocate, session.bufferScope());
    } finally {
      Reference.reachabilityFence(communicator);
    }
  }

  /**
   * Views memory on this GPU that someone else owns, and must keep until the calls on it have run.
   * Each call checks that the address is on this GPU, unless {@code MCCL_CHECK_POINTERS} is off.
   */
  public Buffer wrap(long address, ElementType type, long count) {
    if ((address <= 0 && count > 0) || address % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "0x%x is not the address of an element of %s".formatted(address, type));
    }
    return Buffer.onGpu(session.gpu().accelerator(), address, type, Buffer.checkCount(type, count));
  }

  /**
   * Like {@link Communicator#group}, but puts the calls on a stream, after its earlier work and
   * before its later work, and may return before they have run. If the stream is being captured,
   * they go into its graph.
   *
   * <p>A call that fails lets the stream go on, with its output undefined. {@link #synchronize} or
   * a later call throws the failure, or else {@link Communicator#close} does.
   */
  public void enqueue(long stream, Runnable calls) {
    try {
      session.dispatcher().enqueue(stream, calls);
    } finally {
      Reference.reachabilityFence(communicator);
    }
  }

  /**
   * Waits for all that is on a stream, graphs included.
   *
   * @throws JcclException if the communicator has failed
   */
  public void synchronize(long stream) {
    try {
      session.dispatcher().synchronize(stream);
    } finally {
      Reference.reachabilityFence(communicator);
    }
  }

  @Override
  public String toString() {
    return "GPU %s (%s)".formatted(index(), name());
  }
}
