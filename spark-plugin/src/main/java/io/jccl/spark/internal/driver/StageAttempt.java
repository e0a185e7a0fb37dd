package io.jccl.spark.internal.driver;

/** One run of a stage. A retry of a barrier stage has new tasks, and so new ranks. */
record StageAttempt(int stageId, int attempt) {}
