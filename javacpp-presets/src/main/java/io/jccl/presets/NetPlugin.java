package io.jccl.presets;

import org.bytedeco.javacpp.annotation.Namespace;
import org.bytedeco.javacpp.annotation.NoException;
import org.bytedeco.javacpp.annotation.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Version 6 of NCCL's network plugin ABI, which {@code net_plugin_v6.h} describes. Tables, comms,
 * keys and requests are addresses. A call returns what it made, 0 for "call again", or minus the
 * plugin's result code: see {@link #isFailure}.
 */
@Platform(
    value = "linux",
    include = {"net_plugin.h", "environment.h"})
@Namespace("jccl")
@NoException
public final class NetPlugin {
  public static final int HANDLE_BYTES = 128;
  public static final int MOST_REQUESTS = 8;

  /** Kinds of memory. */
  public static final int HOST = 1;

  public static final int CUDA = 2;

  /** What a test returns in place of the request's size while it is not done. */
  public static final long UNFINISHED = Long.MAX_VALUE;

  private static final NativeLibrary LIBRARY = NativeLibrary.load(NetPlugin.class);

  private NetPlugin() {}

  /** Throws an {@link UnsatisfiedLinkError} with the reason and the fix if loading failed. */
  public static void requireLoaded() {
    LIBRARY.require();
  }

  /** A plugin's own values are opaque, and may well have the top bit set. */
  public static boolean isFailure(long result) {
    return result < 0 && result >= -255;
  }

  /** Loads a library for good. After 0, {@link #takeLastWarning} has the reason. */
  public static native long openLibrary(String name);

  /** 0 if the library lacks the symbol. */
  public static native long findSymbol(long library, String name);

  public static native @Nullable String readVariable(String name);

  /** Safe beside readers of the environment, but for one writer at a time. Null removes. */
  public static native void writeVariable(String name, @Nullable String value);

  /** Lines above this level are dropped unformatted. */
  public static native void setLogLevel(int level);

  /** The oldest line that a plugin has logged, or null. */
  public static native @Nullable String takeLogLine(long[] levelAndSubsystems);

  /** What a plugin last warned of on this thread since this was last called; may be empty. */
  public static native String takeLastWarning();

  // For either table.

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

  // For the network table.

  public static native long tryConnect(long table, int device, long handle);

  public static native long tryAccept(long table, long listenComm);

  public static native long postSend(long table, long comm, long address, int bytes, long key);

  public static native long postReceive(long table, long comm, long address, int bytes, long key);

  public static native long testTransfer(long table, long request);

  public static native void closeSend(long table, long comm);

  public static native void closeReceive(long table, long comm);

  public static native void closeListen(long table, long comm);

  // For the CollNet table.

  public static native long supportsReduction(long table, int type, int op);

  /** Blocks until all members have come. Their handles lie one after another. */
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

  public static native long testReduction(long table, long request);

  public static native void closeGroup(long table, long comm);

  public static native void closeGroupListen(long table, long comm);
}
