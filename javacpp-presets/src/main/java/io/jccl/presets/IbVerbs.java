package io.jccl.presets;

import org.bytedeco.javacpp.annotation.Const;
import org.bytedeco.javacpp.annotation.Namespace;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;

/**
 * Wraps libibverbs, whose objects are passed as 64-bit handles. A failure is returned as minus
 * errno. The native library is built only where the verbs headers are installed, and loads only
 * where libibverbs is.
 */
@Platform(value = "linux", include = "ib_verbs.h")
@Namespace("jccl::ib")
@NoException
public final class IbVerbs {
  private static final NativeLibrary LIBRARY = NativeLibrary.load(IbVerbs.class);

  private IbVerbs() {}

  /** Throws an {@link UnsatisfiedLinkError} with the reason if loading failed. */
  public static void requireLoaded() {
    LIBRARY.require();
  }

  /** Opens an adapter, and a protection domain on it. */
  public static native long openDomain(String adapter);

  public static native void closeDomain(long domain);

  /** Gives the LID, the MTU's code, and 1 if the port needs a global route header. */
  public static native int queryPort(long domain, int port, int[] values);

  public static native long registerMemory(long domain, long address, long bytes);

  /** Registers a dma-buf from its start, under the address that it has in this process. */
  public static native long registerDmaBuf(long domain, int fd, long address, long bytes);

  public static native int localKey(long region);

  public static native int remoteKey(long region);

  public static native void deregister(long region);

  public static native long createCompletionQueue(long domain, int entries);

  public static native void destroyCompletionQueue(long queue);

  /** Creates a reliable-connected queue pair in the state INIT. */
  public static native long createPair(long domain, long queue, int port, int sends, int receives);

  public static native int pairNumber(long pair);

  public static native void destroyPair(long pair);

  /**
   * Connects a queue pair to its peer, which takes it to the state RTS (ready to send).
   *
   * @param path port, MTU code, peer's LID, GID index or -1 for no global route, service level,
   *     traffic class, timeout and retry count
   */
  public static native int connect(
      long pair, int peerPair, @Const byte[] peerGid, @Const int[] path);

  /** Reads back what {@link #connect} has set. */
  public static native int queryPath(long pair, int[] path);

  /** Posts one request with an {@code ibv_wr_opcode}. All but a plain write yield a completion. */
  public static native int post(
      long pair,
      int opcode,
      int id,
      long local,
      int localKey,
      int bytes,
      long remote,
      int remoteKey,
      int immediate);

  /** Posts an empty receive, for a write with an immediate to consume. */
  public static native int postReceive(long pair, int id);

  /** Stores four ints per completion: id, status, immediate, vendor's error. Returns the count. */
  public static native int poll(long queue, long target, int most);

  public static native String statusText(int status);
}
