package io.jccl.tools.doctor;

import io.jccl.internal.settings.Settings;
import io.jccl.internal.settings.SettingsTable;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;

/** Checks the folder whose files hold the ring buffers between the processes of a host. */
final class SharedMemoryChecks {
  /**
   * The ring buffers of one communicator take at most this much, unless a setting enlarges them.
   */
  private static final long WANTED_BYTES = 32 << 20;

  private static final String FIX =
      "give a container --shm-size=1g (on Kubernetes, an emptyDir of medium Memory), or name"
          + " another tmpfs in JCCL_SHM_DIR";

  private SharedMemoryChecks() {}

  static void run(Settings settings, Findings findings) throws IOException {
    Path folder = Path.of(settings.get(SettingsTable.SHM_DIR));
    if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
      findings.warning(
          folder + " is not a writable folder, so processes of this host will use TCP", FIX);
      return;
    }
    FileStore store = Files.getFileStore(folder);
    String text = "%s has %d bytes free".formatted(folder, store.getUsableSpace());
    if (store.getUsableSpace() < WANTED_BYTES) {
      findings.warning(
          "%s, but a communicator may need %d; links that do not fit will use TCP"
              .formatted(text, WANTED_BYTES),
          FIX);
    } else if (!store.type().equals("tmpfs")) {
      findings.warning(
          "%s is on %s, so the ranks' data may be written to a disk"
              .formatted(folder, store.type()),
          "name a tmpfs in JCCL_SHM_DIR");
    } else {
      findings.fact(text);
    }
  }
}
