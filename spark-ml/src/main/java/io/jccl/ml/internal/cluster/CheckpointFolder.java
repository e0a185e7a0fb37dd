package io.jccl.ml.internal.cluster;

import io.jccl.training.internal.checkpoint.CheckpointFormat;
import io.jccl.training.internal.state.StateStore;
import io.jccl.training.internal.state.StateStore.Draft;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.ChecksumException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Numbered checkpoints on a Hadoop file system. Each is written under another name and then renamed
 * to a new number, so none is ever overwritten. The last two good ones are kept.
 */
final class CheckpointFolder implements StateStore {
  private static final Pattern COMPLETE = Pattern.compile("checkpoint-(\\d{8,18})\\.jccl");
  private static final Pattern PARTIAL = Pattern.compile("checkpoint-[-0-9a-f]{36}\\.partial");

  private final Path folder;
  private final FileSystem files;
  private final Consumer<String> warnings;
  private long lastGood;

  /**
   * Opens a folder that the driver has made.
   *
   * @throws IllegalArgumentException if this JVM does not see that folder
   */
  CheckpointFolder(Path folder, Configuration hadoop, Consumer<String> warnings)
      throws IOException {
    this.folder = folder;
    this.warnings = warnings;
    files = folder.getFileSystem(hadoop);
    if (!files.exists(folder)) {
      throw new IllegalArgumentException(
          ("The checkpoint folder %s exists on the driver but not on the executors; use a file"
                  + " system that they share")
              .formatted(folder));
    }
  }

  boolean isEmpty() throws IOException {
    return completeFiles().isEmpty();
  }

  @Override
  public Optional<InputStream> openLatest() throws IOException {
    for (var numbered : completeFiles().descendingMap().entrySet()) {
      Path file = numbered.getValue().getPath();
      if (isIntact(numbered.getValue())) {
        lastGood = numbered.getKey();
        return Optional.of(files.open(file));
      }
      warnings.accept("Skipped the checkpoint %s, which is damaged".formatted(file));
    }
    return Optional.empty();
  }

  /**
   * Returns false only for damage. Any other failure to read is thrown: it says nothing about the
   * file, so it is no reason to fall back to an older one.
   */
  private boolean isIntact(FileStatus file) throws IOException {
    try (InputStream in = files.open(file.getPath())) {
      return CheckpointFormat.isIntact(in, file.getLen());
    } catch (ChecksumException | EOFException e) {
      return false;
    }
  }

  @Override
  public Draft create() throws IOException {
    var partial = new Path(folder, "checkpoint-" + UUID.randomUUID() + ".partial");
    OutputStream out = files.create(partial, /* overwrite= */ false);
    return new Draft() {
      private boolean committed;

      @Override
      public void append(byte[] piece) throws IOException {
        out.write(piece);
      }

      @Override
      public void commit() throws IOException {
        out.close();
        publish(partial);
        committed = true;
      }

      @Override
      public void close() throws IOException {
        if (!committed) {
          out.close();
          files.delete(partial, /* recursive= */ false);
        }
      }
    };
  }

  private void publish(Path partial) throws IOException {
    NavigableMap<Long, FileStatus> earlier = completeFiles();
    long number = earlier.isEmpty() ? 1 : earlier.lastKey() + 1;
    var file = new Path(folder, String.format(Locale.ROOT, "checkpoint-%08d.jccl", number));
    if (!files.rename(partial, file)) {
      throw new IOException("Cannot rename %s to %s".formatted(partial, file));
    }
    for (FileStatus old : earlier.headMap(lastGood).values()) {
      files.delete(old.getPath(), /* recursive= */ false);
    }
    for (FileStatus abandoned :
        files.listStatus(folder, path -> PARTIAL.matcher(path.getName()).matches())) {
      files.delete(abandoned.getPath(), /* recursive= */ false);
    }
    lastGood = number;
  }

  private NavigableMap<Long, FileStatus> completeFiles() throws IOException {
    NavigableMap<Long, FileStatus> byNumber = new TreeMap<>();
    for (FileStatus file : files.listStatus(folder)) {
      Matcher name = COMPLETE.matcher(file.getPath().getName());
      if (name.matches()) {
        byNumber.put(Long.parseLong(name.group(1)), file);
      }
    }
    return byNumber;
  }
}
