/** Internal: one training step, from the gradients of all ranks to new weights. */
@NullMarked
package io.jccl.training.internal.step;

import org.jspecify.annotations.NullMarked;
