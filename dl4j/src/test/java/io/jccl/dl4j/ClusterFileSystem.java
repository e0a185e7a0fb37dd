package io.jccl.dl4j;

import java.net.URI;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Local files as {@code cluster:}, which the trainer takes for a file system that all share. */
public final class ClusterFileSystem extends RawLocalFileSystem {
  @Override
  public URI getUri() {
    return URI.create("cluster:///");
  }
}
