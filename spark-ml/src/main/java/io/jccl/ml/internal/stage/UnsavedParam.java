package io.jccl.ml.internal.stage;

import java.util.List;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.Identifiable;

/**
 * A Param for a list of objects that have no JSON. It is copied with its estimator, but saved as
 * empty.
 */
public final class UnsavedParam<T> extends Param<List<T>> {
  private static final long serialVersionUID = 1;

  public UnsavedParam(Identifiable parent, String name, String doc) {
    super(parent, name, doc);
  }

  @Override
  public String jsonEncode(List<T> value) {
    return "[]";
  }

  @Override
  public List<T> jsonDecode(String json) {
    return List.of();
  }
}
