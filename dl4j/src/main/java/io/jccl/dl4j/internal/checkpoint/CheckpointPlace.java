package io.jccl.dl4j.internal.checkpoint;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Where one fit's checkpoints go, and what becomes of them, as the driver sees it.
 *
 * <p>Rank 0 writes to a cluster's file system itself. A local folder means the driver's, as the
 * same path on an executor may be another disk, which is lost with that executor. With no folder,
 * the driver keeps the last checkpoint in a scratch file.
 */
public final class CheckpointPlace implements Closeable {
  /** The folders of this JVM's running fits, which would delete each other's checkpoints. */
  private static final Set<Path> IN_USE = ConcurrentHashMap.newKeySet();

  /**
   * What the ranks know of the place.
   *
   * @param name what messages call the place
   * @param hadoop null if the ranks reach the place through the driver
   * @param permanent whether the user named the folder, which then outlives the fit
   */
  public record Address(String name, @Nullable SerializableConfiguration hadoop, boolean permanent)
      implements Serializable {}

  private final Configuration hadoop;
  private final Consumer<String> warnings;
  private final String fit;
  private final boolean permanent;
  private final @Nullable Path folder;
  private final ScratchStore scratch = new ScratchStore();

  /**
   * Makes the folder, if there is to be one.
   *
   * @param named the folder that the user named, if any
   * @param sparkFolder Spark's checkpoint folder, if that is set
   * @param fit an id that no other fit has
   */
  public CheckpointPlace(
      @Nullable String named,
      @Nullable String sparkFolder,
      String fit,
      Configuration hadoop,
      Consumer<String> warnings) {
    this.hadoop = hadoop;
    this.warnings = warnings;
    this.fit = fit;
    permanent = named != null;
    String path = named != null ? named : sparkFolder == null ? null : sparkFolder + "/jccl-" + fit;
    folder = path == null ? null : create(path);
    if (folder != null && !IN_USE.add(folder)) {
      throw new IllegalArgumentException(
          "Another fit is using the checkpoint folder %s. Give each fit a folder of its own."
              .formatted(folder));
    }
  }

  private Path create(String name) {
    try {
      var path = new Path(name);
      FileSystem files = path.getFileSystem(hadoop);
      if (!files.mkdirs(path)) {
        throw new IOException("the file system refuses");
      }
      return files.makeQualified(path);
    } catch (IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Cannot make the checkpoint folder %s: %s".formatted(name, e.getMessage()), e);
    }
  }

  public Address address() {
    return new Address(
        folder == null ? "the driver's scratch file" : folder.toString(),
        folder == null || isLocal(folder) ? null : new SerializableConfiguration(hadoop),
        permanent);
  }

  private static boolean isLocal(Path qualified) {
    return "file".equals(qualified.toUri().getScheme());
  }

  /** The checkpoints, as the driver reads and writes them. */
  public StateStore store() throws IOException {
    return folder == null ? scratch : new CheckpointFolder(folder, hadoop, warnings);
  }

  /** Removes the checkpoints of a fit that has no more use for them, unless the user named them. */
  public void discard() {
    try {
      if (folder != null && !permanent) {
        folder.getFileSystem(hadoop).delete(folder, /* recursive= */ true);
      }
    } catch (IOException e) {
      warnings.accept("Cannot remove the checkpoints in %s: %s".formatted(folder, e));
    }
  }

  /** Makes a failed fit's last checkpoint outlive it, and returns its folder if there is one. */
  public Optional<Path> preserve() throws IOException {
    if (folder == null) {
      InputStream last = scratch.openLatest().orElse(null);
      if (last == null) {
        return Optional.empty();
      }
      Path kept = newPrivateFolder();
      new CheckpointFolder(kept, hadoop, warnings).add(last::transferTo);
      return Optional.of(kept);
    }
    if (new CheckpointFolder(folder, hadoop, warnings).isEmpty()) {
      discard();
      return Optional.empty();
    }
    return Optional.of(folder);
  }

  /**
   * A driver's own disk may go with its container, so the user's home on the cluster's file system
   * comes first.
   */
  private Path newPrivateFolder() throws IOException {
    String name = "jccl-checkpoints-" + fit;
    try {
      FileSystem files = FileSystem.get(hadoop);
      var home = new Path(files.getHomeDirectory(), name);
      if (!isLocal(home) && files.mkdirs(home, new FsPermission("700"))) {
        return home;
      }
    } catch (IOException e) {
      warnings.accept("Cannot keep the last checkpoint on the default file system: " + e);
    }
    return new Path(Files.createTempDirectory("jccl-checkpoints-").toUri());
  }

  @Override
  public void close() throws IOException {
    if (folder != null) {
      IN_USE.remove(folder);
    }
    scratch.close();
  }
}
