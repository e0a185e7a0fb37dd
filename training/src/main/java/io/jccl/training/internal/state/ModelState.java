package io.jccl.training.internal.state;

/**
 * A live view of all that training changes in a model. The arrays have the layout that they would
 * have in one process, however the ranks hold them.
 *
 * @param optimizer the optimizer's state, which is empty if it keeps none
 */
public record ModelState(StepCounts counts, StateArray weights, StateArray optimizer) {}
