package io.jccl.ml.internal.stage;

/**
 * Passes the uid of a pipeline stage to its superclass's constructor. Spark's constructors make
 * their Params from {@code uid()}. Scala has set a subclass's field by then, but Java has not, so
 * the uid waits in a thread-local.
 */
public record EarlyUid(String text) {
  private static final ThreadLocal<String> LAST = new ThreadLocal<>();

  /** A stage makes one in the arguments of {@code this(...)}, which run before any constructor. */
  public EarlyUid {
    LAST.set(text);
  }

  public static String ofStageUnderConstruction() {
    return LAST.get();
  }
}
