package io.jccl.presets;

import org.bytedeco.javacpp.annotation.Namespace;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;
import org.jspecify.annotations.Nullable;

/**
 * NCCL's network plugin ABI, in the versions that {@code plugin_abi.h} lists. Tables, comms, keys
 * and requests are addresses. A call returns what it made, 0 for "call again", or minus the
 * plugin's result code: see {@link #isFailure}.
 */
@Platform(
    value = "linux",
    include = {"net_plugin.h", "environment.h"})
@Namespace("jccl")
@NoException
public final class NetPlugin {
  public static final int HANDLE_BYTES = 128;
  public static final int MAX_REQUESTS = 8;

  /** This is the ABI's code for host memory, as a bit of {@code ptrSupport} and as a kind. */
  public static final int HOST = 1;

  /** A test of a request returns this in the place of the size while the request is not done. */
  public static final long UNFINISHED = Long.MAX_VALUE;

  private static final NativeLibrary LIBRARY = NativeLibrary.load(NetPlugin.class);

  private NetPlugin() {}

  /** Throws an {@link UnsatisfiedLinkError} with the reason and the fix if loading failed. */
  public static void requireLoaded() {
    LIBRARY.require();
  }

  /**
   * Only small negative results are failures, since a plugin's pointers may have the top bit set.
   */
  public static boolean isFailure(long result) {
    return result < 0 && result >= -255;
  }

  /**
   * Loads a library, which is never unloaded. If it returns 0, {@link #takeLastWarning} says why.
   */
  public static native long openLibrary(String name);

  /** Returns a symbol's address, or 0 if the library lacks it. */
  public static native long findSymbol(long library, String name);

  public static native @Nullable String readVariable(String name);

  /**
   * Sets an environment variable, or removes it if the value is null. Other threads may read the
   * environment meanwhile.
   */
  public static synchronized native void writeVariable(String name, @Nullable String value);

  /** Sets the most verbose level that is kept. A plugin's other lines are dropped unformatted. */
  public static native void setLogLevel(int level);

  /** The oldest line that a plugin has logged, or null. */
  public static native @Nullable String takeLogLine(long[] levelAndSubsystems);

  /** Returns the plugin's last warning on this thread since the previous call, or an empty text. */
  public static native String takeLastWarning();

  public static native int oldestVersion();

  public static native int newestVersion();

  /**
   * Returns a table for the calls below, which is never freed.
   *
   * @param symbol the address of the plugin's own table in this version of the ABI
   */
  public static native long newTable(long symbol, int version, boolean isCollNet);

  // These calls work on either of a plugin's two tables.

  public static native @Nullable String tableName(long table);

  public static native long initialise(long table);

  public static native long countDevices(long table);

  /** Gives the address of the name, then {@code ptrSupport}, {@code speed} and {@code maxComms}. */
  public static native long describeDevice(long table, int device, long[] fields);

  public static native @Nullable String textAt(long address);

  public static native long startListening(long table, int device, long handle);

  public static native long registerMemory(
      long table, long comm, long address, int bytes, int kind);

  public static native long deregisterMemory(long table, long comm, long key);

  public static native long testRequest(long table, long request);

  public static native long closeListen(long table, long comm);

  // These calls take the network table.

  public static native long tryConnect(long table, int device, long handle);

  public static native long tryAccept(long table, long listenComm);

  public static native long postSend(long table, long comm, long address, int bytes, long key);

  public static native long postReceive(long table, long comm, long address, int bytes, long key);

  public static native long closeSend(long table, long comm);

  public static native long closeReceive(long table, long comm);

  // These calls take the CollNet table.

  public static native long supportsReduction(long table, int type, int op);

  /**
   * Blocks until all members have connected. {@code handles} is the address of all their handles.
   */
  public static native long connectGroup(
      long table, long handles, int members, int member, long listenComm);

  public static native long postAllReduce(
      long table,
      long comm,
      long input,
      long output,
      int count,
      int type,
      int op,
      long inputKey,
      long outputKey);

  public static native long closeGroup(long table, long comm);
}
