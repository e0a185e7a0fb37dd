package io.jccl.presets;

import java.io.IOException;
import org.bytedeco.javacpp.annotation.Const;
import org.bytedeco.javacpp.annotation.Namespace;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;
import org.jspecify.annotations.Nullable;

/** System calls that the JDK does not offer by address. A failure is returned as minus errno. */
@Platform(value = "linux", include = "posix.h")
@Namespace("jccl")
@NoException
public final class Posix {
  /** These two are the events POLLIN and POLLOUT of {@link #awaitSocketsOrEventFd}. */
  public static final int READABLE = 1;

  public static final int WRITABLE = 4;

  private static final NativeLibrary LIBRARY = NativeLibrary.load(Posix.class);

  private Posix() {}

  /** Throws an {@link UnsatisfiedLinkError} with the reason and the fix if loading failed. */
  public static void requireLoaded() {
    LIBRARY.require();
  }

  /** Returns the result of a call, or throws its error after the words in {@code action}. */
  public static long check(long result, String action) throws IOException {
    if (result < 0) {
      throw new IOException(action + ": " + errorText((int) -result));
    }
    return result;
  }

  public static native String errorText(int errno);

  /** Maps private, zeroed pages and returns their address. */
  public static native long allocateZeroed(long bytes);

  /** Opens a new file that takes space on the folder's file system, but has no name (O_TMPFILE). */
  public static native int createNameless(String folder);

  /** Creates and opens a file that only its owner may open, and fails if the path exists. */
  public static native int createPrivate(String path);

  public static native int openExisting(String path);

  /** Gives a file this many bytes, maps it for sharing, and returns the address. */
  public static native long reserveAndMap(int fd, long bytes);

  public static native void unmap(long address, long bytes);

  /** Returns a number that differs between any two files that exist at the same time. */
  public static native long identityOf(String path);

  /** Maps a file for sharing, if it is the one with this {@link #identityOf identity}. */
  public static native long mapIfSame(String path, long identity, long bytes);

  /** Asks for huge pages behind a shared mapping. */
  public static native void adviseHugePages(long address, long bytes);

  /** Empties a file without shortening it. */
  public static native void freePages(int fd, long bytes);

  /** Replaces a part of a shared mapping by a private copy, which no other process sees. */
  public static native void makePrivate(int fd, long mappedAt, long offset, long bytes);

  /**
   * Copies bytes out of another process (process_vm_readv). It fails unless that process holds the
   * token at the token's address, which proves that the id still names the expected one.
   */
  public static native int readProcess(
      int pid, long target, long source, long bytes, long tokenAddress, long token);

  /** Moves the calling thread to another of its cores, and leaves it free to run on all of them. */
  public static native int moveToAnotherCore();

  /** Keeps the calling thread on the cores whose bits are set. */
  public static native int bindThread(@Const long[] mask, int words);

  /** Says why the dynamic loader cannot find a library, or is null if it can. Nothing is loaded. */
  public static native @Nullable String whyNoLibrary(String name);

  /** Opens an eventfd, which one thread signals to wake another. */
  public static native int newEventFd();

  public static native void signalEventFd(int eventFd);

  /**
   * Sleeps until a socket has one of its events or the eventfd is signalled, and may return sooner.
   */
  public static native void awaitSocketsOrEventFd(
      @Const int[] fds, @Const int[] events, int count, int eventFd);

  public static native int duplicate(int fd);

  public static native void closeDescriptor(int fd);

  /** Gives a TCP socket another congestion control. Every process may choose {@code reno}. */
  public static native int setCongestionControl(int fd, String name);

  /** Returns a socket's cookie, which unlike its descriptor is never reused for another socket. */
  public static native long socketCookie(int fd);

  /**
   * Returns how long the other end's kernel has left a TCP socket's packets unacknowledged. It is 0
   * if none are outstanding, and negative if the descriptor is no longer the socket with this
   * cookie.
   */
  public static native long unacknowledgedMillis(int fd, long cookie);

  /** Writes two ranges to a socket without blocking, and returns how many bytes it took. */
  public static native long sendTwo(
      int fd, long first, long firstBytes, long second, long secondBytes);

  /** Reads from a socket without blocking: 0 if nothing has come, an error after its end. */
  public static native long receive(int fd, long target, long bytes);
}
