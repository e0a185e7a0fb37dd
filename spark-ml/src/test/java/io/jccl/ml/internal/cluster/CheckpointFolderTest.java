package io.jccl.ml.internal.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointFolderTest {
  @TempDir File folder;

  private final List<String> warnings = new ArrayList<>();

  private CheckpointFolder open() throws IOException {
    return new CheckpointFolder(new Path(folder.toURI()), new Configuration(), warnings::add);
  }

  /** Returns a file that has the magic bytes and the checksum of a checkpoint. */
  private static byte[] checkpoint(int number) {
    ByteBuffer bytes =
        ByteBuffer.allocate(64).put("JCCLCKPT".getBytes(UTF_8)).putInt(2).putInt(number);
    var checksum = new CRC32C();
    checksum.update(bytes.array(), 0, 60);
    return bytes.putInt(60, (int) checksum.getValue()).array();
  }

  private static void add(CheckpointFolder store, int number) throws IOException {
    store.add(out -> out.write(checkpoint(number)));
  }

  private static byte[] latestIn(CheckpointFolder store) throws IOException {
    try (InputStream in = store.openLatest().orElseThrow()) {
      return in.readAllBytes();
    }
  }

  private Stream<String> files() {
    return Stream.of(folder.list()).filter(name -> !name.startsWith("."));
  }

  private void write(int number, byte[] bytes) throws IOException {
    Files.write(new File(folder, "checkpoint-%08d.jccl".formatted(number)).toPath(), bytes);
  }

  private static byte[] flipped(byte[] bytes, int index) {
    bytes[index] ^= 4;
    return bytes;
  }

  @Test
  void keepsTheLastTwoAndNothingOfAWriteThatFailed() throws IOException {
    CheckpointFolder store = open();
    assertThat(store.openLatest()).isEmpty();
    for (int number = 1; number <= 3; number++) {
      add(store, number);
    }
    assertThatThrownBy(
            () ->
                store.add(
                    out -> {
                      out.write(new byte[3 << 20]);
                      throw new IOException("disk full");
                    }))
        .hasMessage("disk full");

    assertThat(files()).containsOnly("checkpoint-00000002.jccl", "checkpoint-00000003.jccl");
    assertThat(latestIn(open())).isEqualTo(checkpoint(3));
  }

  @Test
  void skipsDamagedCheckpointsForTheOneBeforeAndOverwritesNone() throws IOException {
    CheckpointFolder first = open();
    add(first, 1);
    add(first, 2);
    // This one has Hadoop's own checksum beside it, which the later ones lack.
    write(2, flipped(checkpoint(2), 32));
    write(3, flipped(checkpoint(3), 55));
    write(4, flipped(checkpoint(4), 11));
    write(5, Arrays.copyOf(checkpoint(5), 32));
    write(6, new byte[0]);
    Files.writeString(new File(folder, "notes.txt").toPath(), "mine");

    CheckpointFolder store = open();
    assertThat(latestIn(store)).isEqualTo(checkpoint(1));
    assertThat(warnings)
        .hasSize(5)
        .allMatch(warning -> warning.endsWith(".jccl, which is damaged"));

    add(store, 7);
    assertThat(files()).contains("checkpoint-00000001.jccl", "checkpoint-00000007.jccl");
    add(store, 8);
    assertThat(files())
        .containsOnly("notes.txt", "checkpoint-00000007.jccl", "checkpoint-00000008.jccl");
  }

  @Test
  void refusesAFolderThatThisProcessDoesNotSee() {
    folder = new File(folder, "elsewhere");
    assertThatIllegalArgumentException()
        .isThrownBy(this::open)
        .withMessageContaining("not on the executors");
  }
}
