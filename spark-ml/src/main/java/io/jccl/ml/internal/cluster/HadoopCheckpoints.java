package io.jccl.ml.internal.cluster;

import io.jccl.training.internal.checkpoint.CheckpointLocation;
import io.jccl.training.internal.checkpoint.CheckpointLocation.Address;
import io.jccl.training.internal.checkpoint.CheckpointLocation.SharedStore;
import io.jccl.training.internal.state.ScratchStore;
import io.jccl.training.internal.state.StateStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * The location of a fit's checkpoints on Spark: a folder on a Hadoop file system, or a scratch
 * file.
 *
 * <p>Rank 0 writes directly to a folder on a shared file system. A local path means the driver's
 * disk, and is written through the driver, since the same path on an executor may be on a disk that
 * is lost with that executor. With no folder, the driver keeps the last checkpoint in a scratch
 * file.
 */
public final class HadoopCheckpoints implements CheckpointLocation {
  /**
   * These are the folders of this JVM's running fits. Two fits in one folder would delete each
   * other's checkpoints.
   */
  private static final Set<Path> IN_USE = ConcurrentHashMap.newKeySet();

  private final Configuration hadoop;
  private final Consumer<String> warnings;
  private final String fit;
  private final boolean permanent;
  private final @Nullable Path folder;
  private final ScratchStore scratch = new ScratchStore(new SparkFitEnvironment());

  /**
   * Makes the folder, if there is to be one. If the user has named none, it lies in Spark's
   * checkpoint folder, provided that is set.
   *
   * @param named the folder that the user has named, if any
   * @param fit an id that no other fit has
   */
  public HadoopCheckpoints(
      @Nullable String named, SparkSession session, String fit, Consumer<String> warnings) {
    hadoop = session.sessionState().newHadoopConf();
    this.warnings = warnings;
    this.fit = fit;
    permanent = named != null;
    Option<String> ofSpark = session.sparkContext().getCheckpointDir();
    String path = named != null ? named : ofSpark.isEmpty() ? null : ofSpark.get() + "/jccl-" + fit;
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

  @Override
  public Address address() {
    if (folder == null) {
      return new Address("the driver's scratch file", null, permanent);
    }
    String name = folder.toString();
    var settings = new SerializableConfiguration(hadoop);
    SharedStore shared =
        rankWarnings -> new CheckpointFolder(new Path(name), settings.value(), rankWarnings);
    return new Address(name, isLocal(folder) ? null : shared, permanent);
  }

  private static boolean isLocal(Path qualified) {
    return "file".equals(qualified.toUri().getScheme());
  }

  @Override
  public StateStore store() throws IOException {
    return folder == null ? scratch : new CheckpointFolder(folder, hadoop, warnings);
  }

  @Override
  public void discard() {
    try {
      if (folder != null && !permanent) {
        folder.getFileSystem(hadoop).delete(folder, /* recursive= */ true);
      }
    } catch (IOException e) {
      warnings.accept("Cannot remove the checkpoints in %s: %s".formatted(folder, e));
    }
  }

  @Override
  public Optional<String> preserve() throws IOException {
    if (folder == null) {
      InputStream last = scratch.openLatest().orElse(null);
      if (last == null) {
        return Optional.empty();
      }
      Path kept = newPrivateFolder();
      new CheckpointFolder(kept, hadoop, warnings).add(last::transferTo);
      return Optional.of(kept.toString());
    }
    if (new CheckpointFolder(folder, hadoop, warnings).isEmpty()) {
      discard();
      return Optional.empty();
    }
    return Optional.of(folder.toString());
  }

  /**
   * Makes a folder for a failed fit's last checkpoint. The user's home on the cluster's file system
   * is preferred to a local folder, since the driver's disk may be removed with its container.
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
