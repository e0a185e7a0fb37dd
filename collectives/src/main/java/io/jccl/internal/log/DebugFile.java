package io.jccl.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;

/**
 * A file that {@code MCCL_DEBUG_FILE} names. A process overwrites it once and keeps it open, so
 * that a later communicator adds to the log of an earlier one.
 */
final class DebugFile {
  private static final Map<File, DebugFile> OPEN = new HashMap<>();

  private final File path;

  /**
   * This is a stream because a channel would close for all ranks when one of them is interrupted.
   */
  private final FileOutputStream out;

  private DebugFile(File path) throws IOException {
    this.path = path;
    new FileOutputStream(path).close();
    // In append mode, processes that share the file add whole lines and do not overwrite each
    // other's.
    this.out = new FileOutputStream(path, /* append= */ true);
  }

  static synchronized DebugFile named(String pattern, String host, long pid) throws IOException {
    String name =
        StringUtils.replaceEach(
            pattern, new String[] {"%%", "%h", "%p"}, new String[] {"%", host, "" + pid});
    File path = new File(name).getCanonicalFile();
    DebugFile file = OPEN.get(path);
    if (file == null) {
      file = new DebugFile(new File(name));
      OPEN.put(path, file);
    }
    return file;
  }

  /**
   * Writes without a buffer, so that the line is in the file even if the process is killed next.
   */
  void append(String line) throws IOException {
    out.write(line.getBytes(UTF_8));
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
