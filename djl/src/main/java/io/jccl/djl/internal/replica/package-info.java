/** Internal: a PyTorch network as the trainer's model and replica, and in a user's own loop. */
@NullMarked
package io.jccl.djl.internal.replica;

import org.jspecify.annotations.NullMarked;
