package io.jccl;

import io.jccl.internal.memory.Allocation;
import io.jccl.internal.runtime.Dispatcher;
import io.jccl.internal.runtime.RankGpu;

/**
 * A rank's GPU. A call on its buffers runs there, and like any call returns when it is done; their
 * contents must be ready when it is made. {@link #enqueue} orders calls on a stream instead.
 *
 * <p>A call has all its buffers on the GPU or none, on every rank alike, and so has a group. A
 * stream is a {@code cudaStream_t} of this GPU's primary context; 0 is the default stream.
 */
public final class Gpu {
  private final RankGpu gpu;
  private final Dispatcher dispatcher;

  Gpu(RankGpu gpu, Dispatcher dispatcher) {
    this.gpu = gpu;
    this.dispatcher = dispatcher;
  }

  /** Its number in this process, as {@code cudaSetDevice} takes it. */
  public int index() {
    return gpu.accelerator().index();
  }

  /** The name of the card. */
  public String name() {
    return gpu.accelerator().card().name();
  }

  /**
   * Zeroed memory on this GPU. It stays until {@link Buffer#close}, and until all calls on it have
   * left their streams and graphs.
   *
   * @throws JcclException if there is no room, which fails the communicator on every rank
   */
  public Buffer allocate(ElementType type, long count) {
    Allocation allocation = gpu.allocate(Buffer.checkCount(type, count) * type.bytes());
    return Buffer.owned(allocation, allocation.address(), type, count);
  }

  /**
   * Memory on this GPU that someone else owns. Each call checks that it is, unless {@code
   * MCCL_CHECK_POINTERS} is off; it must then stay until the call has run.
   */
  public Buffer wrap(long address, ElementType type, long count) {
    if ((address <= 0 && count > 0) || address % type.bytes() != 0) {
      throw new IllegalArgumentException(
          "0x%x is not the address of an element of %s".formatted(address, type));
    }
    return Buffer.owned(gpu.accelerator(), address, type, Buffer.checkCount(type, count));
  }

  /**
   * Like {@link Communicator#group}, but puts the calls on a stream, after its earlier work and
   * before its later work, and may return before they have run. If the stream is being captured,
   * they go into its graph.
   *
   * <p>A call that fails lets the stream go on, with its output undefined. Only {@link
   * #synchronize} or a later call tells.
   */
  public void enqueue(long stream, Runnable calls) {
    dispatcher.enqueue(stream, calls);
  }

  /**
   * Waits for all that is on a stream, graphs included.
   *
   * @throws JcclException if the communicator has failed
   */
  public void synchronize(long stream) {
    dispatcher.synchronize(stream);
  }

  @Override
  public String toString() {
    return "GPU %s (%s)".formatted(index(), name());
  }
}
