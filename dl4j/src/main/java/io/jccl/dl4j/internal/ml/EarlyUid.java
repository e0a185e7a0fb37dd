package io.jccl.dl4j.internal.ml;

/**
 * Spark's constructors make their Params from {@code uid()}. Scala has set a subclass's field by
 * then, but Java has not, so the uid goes ahead by way of the thread.
 */
public record EarlyUid(String text) {
  private static final ThreadLocal<String> LAST = new ThreadLocal<>();

  /** Make one in the arguments of {@code this(...)}, which run before any constructor. */
  public EarlyUid {
    LAST.set(text);
  }

  public static String ofStageUnderConstruction() {
    return LAST.get();
  }
}
