package io.jccl.ml.internal.cluster;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.jccl.training.internal.state.ScratchFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import org.apache.commons.io.IOUtils;
import org.apache.commons.io.input.CloseShieldInputStream;
import org.apache.commons.io.output.CloseShieldOutputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerManager;

/**
 * A file in one of Spark's local folders, encrypted if Spark's own are. Linux unlinks it as it is
 * opened, so not even a kill leaves it behind.
 */
// With userClassPathFirst this class gets ND4J's Commons IO 2.7, whose close shields have only
// their constructors.
@SuppressWarnings("deprecation")
final class SparkScratchFile implements ScratchFile {
  private final SerializerManager encryption = SparkEnv.get().serializerManager();
  private final FileChannel file;

  SparkScratchFile() throws IOException {
    var place = SparkEnv.get().blockManager().diskBlockManager().createTempLocalBlock()._2();
    file = FileChannel.open(place.toPath(), CREATE_NEW, READ, WRITE, DELETE_ON_CLOSE);
  }

  @Override
  public long append(byte[] bytes) throws IOException {
    long position = file.size();
    OutputStream end =
        new CloseShieldOutputStream(Channels.newOutputStream(file.position(position)));
    try (OutputStream out = encryption.wrapForEncryption(end)) {
      out.write(bytes);
    }
    return position;
  }

  @Override
  public void read(long position, byte[] target, int length) throws IOException {
    InputStream rest = new CloseShieldInputStream(Channels.newInputStream(file.position(position)));
    try (InputStream in = encryption.wrapForEncryption(rest)) {
      IOUtils.readFully(in, target, 0, length);
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
