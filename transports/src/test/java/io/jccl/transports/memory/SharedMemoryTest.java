package io.jccl.transports.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.jccl.presets.Posix;
import io.jccl.testing.Checks;
import io.jccl.testing.Ranks;
import io.jccl.testing.StandardOutput;
import io.jccl.transports.ForcedTransport;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchEvent;
import java.nio.file.WatchService;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SharedMemoryTest {
  @TempDir Path folder;

  /** Returns the warnings of three ranks, whose results are right and come over this transport. */
  private static List<String> warningsWith(String shmDir, String transport) {
    Ranks.Body work =
        comm -> {
          Checks.assorted(comm, 1_000);
          assertThat(comm.describe()).contains("over " + transport + " with");
        };
    var options = ForcedTransport.SHM.options("JCCL_SHM_DIR", shmDir, "MCCL_DEBUG", "WARN");
    return StandardOutput.of(() -> Ranks.run(3, options, work))
        .lines()
        .filter(line -> line.contains("JCCL WARN"))
        .toList();
  }

  @Test
  void aSegmentNeverHasANameSoNoKillCanLeaveOne() throws Exception {
    Posix.requireLoaded();
    int probe = Posix.createNameless(folder.toString());
    assumeTrue(probe >= 0, "the file system has no O_TMPFILE");
    Posix.closeDescriptor(probe);
    try (WatchService watcher = FileSystems.getDefault().newWatchService()) {
      folder.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
      assertThat(warningsWith(folder.toString(), "SHM")).isEmpty();
      Files.createFile(folder.resolve("last"));
      assertThat(watcher.take().pollEvents()).map(WatchEvent::context).hasToString("[last]");
    }
  }

  @Test
  void onlyItsOwnerCanOpenASegment() throws IOException {
    Posix.requireLoaded();
    for (int fd :
        List.of(Posix.createPrivate(folder + "/named"), Posix.createNameless("/dev/shm"))) {
      assumeTrue(fd >= 0, "the file system has no O_TMPFILE");
      assertThat(Files.getPosixFilePermissions(Path.of("/proc/self/fd/" + fd)))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      Posix.closeDescriptor(fd);
    }
  }

  @Tag("JCCL_SHM_DIR")
  @Test
  void aMissingFolderMeansTcpAndOneWarning() {
    assertThat(warningsWith(folder + "/none", "Socket"))
        .singleElement()
        .asString()
        .contains(folder + "/none", "No such file", "JCCL_SHM_DIR");
  }

  /** The tmpfs is in a namespace that needs no root, and lives as long as cat's input. */
  @Test
  void aFullFolderMeansTcpAndOneWarningWithBothSizes() throws IOException {
    String mount = "unshare -Urm sh -c 'mount -t tmpfs -o size=1m none $0 && echo $$ && cat' $0";
    Process holder = new ProcessBuilder("sh", "-c", mount, folder.toString()).start();
    try (var input = holder.getOutputStream()) {
      String pid = holder.inputReader().readLine();
      assumeTrue(pid != null, "user namespaces are not allowed here");
      assertThat(warningsWith("/proc/" + pid + "/root" + folder, "Socket"))
          .singleElement()
          .asString()
          .containsPattern("needs \\d{7} bytes in .*, which has 1048576 bytes free");
    }
  }
}
