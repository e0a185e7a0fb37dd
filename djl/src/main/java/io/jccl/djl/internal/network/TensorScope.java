package io.jccl.djl.internal.network;

import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;

/**
 * Frees every tensor that the calling thread makes until the scope closes. A manager alone would
 * not do, as DJL gives the result of an operation on a parameter to the parameter's manager.
 */
public final class TensorScope implements AutoCloseable {
  private final NDManager manager = Libtorch.newManager();
  private final NDScope made = new NDScope();

  public NDManager manager() {
    return manager;
  }

  @Override
  public void close() {
    made.close();
    manager.close();
  }
}
