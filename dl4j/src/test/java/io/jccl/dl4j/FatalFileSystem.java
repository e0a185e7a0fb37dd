package io.jccl.dl4j;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.commons.io.output.ProxyOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Local files as {@code fatal:}. Halts the JVM, once, in the middle of a folder's third checkpoint.
 */
public final class FatalFileSystem extends RawLocalFileSystem {
  @Override
  public URI getUri() {
    return URI.create("fatal:///");
  }

  @Override
  protected OutputStream createOutputStreamWithMode(Path path, boolean append, FsPermission mode)
      throws IOException {
    File folder = pathToFile(path).getParentFile();
    OutputStream file = super.createOutputStreamWithMode(path, append, mode);
    if (!new File(folder, "checkpoint-00000002.jccl").exists()
        || !new File(folder, "halted").createNewFile()) {
      return file;
    }
    return new ProxyOutputStream(file) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length / 2);
        Runtime.getRuntime().halt(137);
      }
    };
  }
}
