package io.jccl.spark.internal.job;

import io.jccl.internal.launch.RankFailure;
import io.jccl.spark.internal.wire.JavaSerialization;
import java.io.Serializable;

/**
 * A rank's failure on its way to the driver. The error is serialized apart, since it may hold what
 * cannot be serialized, or be of a class that the driver lacks.
 *
 * @param withPlainError the failure, with an error that has only the original's text and stack
 * @param error the serialized original, or no bytes if it cannot be serialized
 */
record SerializedFailure(RankFailure withPlainError, byte[] error) implements Serializable {
  static SerializedFailure of(RankFailure failure) {
    var plain = new RuntimeException(failure.error().toString());
    plain.setStackTrace(failure.error().getStackTrace());
    byte[] error;
    try {
      error = JavaSerialization.serialize(failure.error());
    } catch (Exception | StackOverflowError notSerializable) {
      error = new byte[0];
    }
    return new SerializedFailure(failure.withError(plain), error);
  }

  RankFailure restore() {
    try {
      return withPlainError.withError((Throwable) JavaSerialization.deserialize(error));
    } catch (Exception | LinkageError unreadable) {
      return withPlainError;
    }
  }
}
