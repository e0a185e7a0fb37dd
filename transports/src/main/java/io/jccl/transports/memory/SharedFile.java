package io.jccl.transports.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.jccl.presets.Posix;
import io.jccl.spi.Pairing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.OptionalLong;
import java.util.UUID;
import org.apache.commons.lang3.StringUtils;

/**
 * One empty file that both ranks of a pair have open. It has no name, so the kernel frees it once
 * both have closed it, even if they crash. The lower rank makes it, and the higher opens it through
 * {@code /proc}. That fails if containers hide the processes from each other, so a second try uses
 * a named file, which is unlinked as soon as both ranks have it open.
 */
final class SharedFile implements AutoCloseable {
  private static final int NONE = -1;

  private final Path folder;
  private final Pairing pairing;
  private int fd = NONE;

  /** Why this end has no file. It is empty if this end has one, or if the peer is the cause. */
  private String problem = "";

  SharedFile(Path folder, Pairing pairing) {
    this.folder = folder;
    this.pairing = pairing;
  }

  /**
   * Makes or opens the file, and returns whether both ranks have it open. Both ranks get the same
   * result.
   */
  boolean open() throws IOException {
    boolean makes = pairing.rank() < pairing.peer();
    return (makes ? offerNameless() : take()) || (makes ? offerNamed() : take());
  }

  int descriptor() {
    return fd;
  }

  String problem() {
    return problem;
  }

  /**
   * Returns the peer's process id if each rank can open the other's descriptors, which each tries
   * with the peer's descriptor of this file.
   */
  OptionalLong pidOfPeerIfMappable() throws IOException {
    ByteBuffer mine =
        ByteBuffer.allocate(2 * Long.BYTES).putLong(ProcessHandle.current().pid()).putLong(fd);
    ByteBuffer theirs = ByteBuffer.wrap(pairing.exchange(mine.array()));
    long pid = theirs.getLong();
    long identity = Posix.identityOf(pathOf(pid, theirs.getLong()));
    boolean canMapPeer = identity >= 0 && identity == Posix.identityOf("/proc/self/fd/" + fd);
    return bothAgree(pairing, canMapPeer) ? OptionalLong.of(pid) : OptionalLong.empty();
  }

  static String pathOf(long pid, long descriptor) {
    return "/proc/" + pid + "/fd/" + descriptor;
  }

  private boolean offerNameless() throws IOException {
    int made = Posix.createNameless(folder.toString());
    return offer(made, pathOf(ProcessHandle.current().pid(), made));
  }

  private boolean offerNamed() throws IOException {
    String name = "jccl-" + UUID.randomUUID();
    int made = Posix.createPrivate(folder.resolve(name).toString());
    try {
      return offer(made, name);
    } finally {
      if (made >= 0) {
        Files.deleteIfExists(folder.resolve(name));
      }
    }
  }

  private boolean offer(int made, String path) throws IOException {
    fd = made;
    problem = made < 0 ? "cannot make a file in %s (%s)".formatted(folder, errorOf(made)) : "";
    String offer = made < 0 ? "" : identityOf(Path.of("/proc/self/fd/" + made)) + "\n" + path;
    pairing.exchange(offer.getBytes(UTF_8));
    return agree();
  }

  private boolean take() throws IOException {
    String offer = new String(pairing.exchange(new byte[0]), UTF_8);
    problem = "";
    if (!offer.isEmpty()) {
      Path path = Path.of(StringUtils.substringAfter(offer, '\n'));
      try {
        take(folder.resolve(path), StringUtils.substringBefore(offer, '\n'));
        if (!path.isAbsolute()) {
          // Both ends remove the name, so that one of them dying leaves nothing behind.
          Files.deleteIfExists(folder.resolve(path));
        }
      } catch (IOException e) {
        problem = "cannot open a file that its peer made (%s)".formatted(e);
      }
    }
    return agree();
  }

  /** In another container or on another machine, the same path may lead to some other file. */
  private void take(Path path, String identity) throws IOException {
    if (!identityOf(path).equals(identity)) {
      throw new IOException(path + " is another file here");
    }
    fd = (int) Posix.check(Posix.openExisting(path.toString()), path.toString());
  }

  private static String identityOf(Path path) throws IOException {
    BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
    return file.fileKey() + " " + file.lastModifiedTime();
  }

  private boolean agree() throws IOException {
    boolean both = bothAgree(pairing, fd >= 0);
    if (!both) {
      close();
    }
    return both;
  }

  /** Exchanges a verdict with the peer, and returns whether both ranks said yes. */
  static boolean bothAgree(Pairing pairing, boolean mine) throws IOException {
    return pairing.exchange(new byte[mine ? 1 : 0]).length > 0 && mine;
  }

  static String errorOf(long result) {
    return Posix.errorText((int) -result);
  }

  @Override
  public void close() {
    if (fd >= 0) {
      Posix.closeDescriptor(fd);
    }
    fd = NONE;
  }
}
