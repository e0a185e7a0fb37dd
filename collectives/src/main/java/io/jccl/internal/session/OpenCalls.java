package io.jccl.internal.session;

import io.jccl.internal.memory.Region;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The communicators on which one thread has <em>open calls</em>: calls that a group has only
 * recorded, or that run in the background. A communicator orders its own calls. This class orders
 * them against the thread's copies between buffers, and against its calls on other communicators.
 */
public final class OpenCalls {
  private static final ThreadLocal<OpenCalls> OF_THREAD = ThreadLocal.withInitial(OpenCalls::new);

  private final Thread thread = Thread.currentThread();
  private final List<Dispatcher> dispatchers = new ArrayList<>();

  private OpenCalls() {}

  public static OpenCalls ofThisThread() {
    return OF_THREAD.get();
  }

  boolean belongsToThisThread() {
    return thread == Thread.currentThread();
  }

  void add(Dispatcher dispatcher) {
    if (!dispatchers.contains(dispatcher)) {
      dispatchers.add(dispatcher);
    }
  }

  void remove(Dispatcher dispatcher) {
    dispatchers.remove(dispatcher);
  }

  /**
   * Returns once no call in the background conflicts with this use of the memory.
   *
   * @param user the communicator that is about to use it, or null for a copy
   * @throws IllegalStateException if a call that conflicts is only recorded, and so cannot end
   */
  public void awaitTurn(Region region, boolean writes, @Nullable Dispatcher user) {
    for (int i = dispatchers.size() - 1; i >= 0; i--) {
      Dispatcher other = dispatchers.get(i);
      if (other != user && !other.awaitCallsOn(region, writes)) {
        dispatchers.remove(i);
      }
    }
  }
}
