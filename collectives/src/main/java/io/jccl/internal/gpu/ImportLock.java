package io.jccl.internal.gpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.jccl.spi.Pairing;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tells a rank whether a peer in another process may still have its device memory mapped. The peer
 * locks a file for that long. A message could not say it, since this rank may close first, and the
 * peer may die.
 */
final class ImportLock {
  private final FileChannel lockedByPeer;
  private final FileChannel lockedHere;

  private ImportLock(FileChannel lockedByPeer, FileChannel lockedHere) {
    this.lockedByPeer = lockedByPeer;
    this.lockedHere = lockedHere;
  }

  /**
   * Creates a file for the peer to lock, and locks the peer's. Both ends call this, and either both
   * get a lock or both get null. The files are unlinked before this returns, so none is left behind
   * when a process dies later.
   *
   * @param folder is the same for both processes
   * @param onFailure gets the reason why this end cannot take part
   */
  static @Nullable ImportLock exchange(
      Pairing pairing, Path folder, Consumer<IOException> onFailure) throws IOException {
    Path own = folder.resolve("jccl-gpu-" + UUID.randomUUID());
    FileChannel mine = null;
    FileChannel theirs = null;
    ImportLock lock = null;
    try {
      mine = open(own, StandardOpenOption.CREATE_NEW, onFailure);
      String name =
          new String(pairing.exchange(own.getFileName().toString().getBytes(UTF_8)), UTF_8);
      theirs = open(folder.resolve(name), StandardOpenOption.READ, onFailure);
      boolean isReady = mine != null && theirs != null && theirs.tryLock() != null;
      if (pairing.exchange(new byte[isReady ? 1 : 0]).length > 0 && isReady) {
        lock = new ImportLock(requireNonNull(mine), requireNonNull(theirs));
      }
      return lock;
    } finally {
      if (lock == null) {
        close(mine);
        close(theirs);
      }
      Files.deleteIfExists(own);
    }
  }

  private static @Nullable FileChannel open(
      Path file, StandardOpenOption how, Consumer<IOException> onFailure) {
    try {
      return FileChannel.open(file, how, StandardOpenOption.WRITE);
    } catch (IOException e) {
      onFailure.accept(e);
      return null;
    }
  }

  /** Returns whether the peer may still have memory mapped. Once it has not, the file is closed. */
  synchronized boolean isHeldByPeer() {
    try {
      if (lockedByPeer.isOpen() && lockedByPeer.tryLock() != null) {
        lockedByPeer.close();
      }
      return lockedByPeer.isOpen();
    } catch (IOException | OverlappingFileLockException unknown) {
      return lockedByPeer.isOpen();
    }
  }

  /** Says that this rank has unmapped all of the peer's memory. */
  void release() {
    close(lockedHere);
  }

  private static void close(@Nullable FileChannel file) {
    try {
      if (file != null) {
        file.close();
      }
    } catch (IOException e) {
      // The file is empty, and the descriptor and its lock are gone even so.
    }
  }
}
