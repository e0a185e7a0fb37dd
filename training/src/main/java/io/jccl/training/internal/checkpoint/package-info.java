/** Internal: the format of checkpoints, when one is due, and when a fit may resume from one. */
@NullMarked
package io.jccl.training.internal.checkpoint;

import org.jspecify.annotations.NullMarked;
