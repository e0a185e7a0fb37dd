package io.jccl.dl4j.internal.ml;

import java.util.List;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.util.Identifiable;

/** A list of objects that have no JSON. It is copied with its estimator, and saved as empty. */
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
