package io.jccl.transports.objects;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Java serialization that writes a stand-in for each object that it would refuse. */
abstract class GraphOutput extends ObjectOutputStream {
  final StandIns standIns;

  GraphOutput(OutputStream out, StandIns standIns) throws IOException {
    super(out);
    this.standIns = standIns;
    enableReplaceObject(true);
  }

  @Override
  protected @Nullable Object replaceObject(@Nullable Object object) throws IOException {
    if (object == null) {
      return null;
    }
    return standIns.isOwner(object) ? replaceOwner(object) : standIns.of(object);
  }

  /** What to write for an owner: a plain object whose reference fields are sent apart from it. */
  abstract @Nullable Object replaceOwner(Object owner) throws IOException;
}
