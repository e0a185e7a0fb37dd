/** Internal: the state of a model as streams of bytes, and the stores that hold such streams. */
@NullMarked
package io.jccl.training.internal.state;

import org.jspecify.annotations.NullMarked;
