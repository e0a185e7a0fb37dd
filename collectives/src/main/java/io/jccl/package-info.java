/** JCCL's public API. Start at {@link io.jccl.Communicator}. */
@NullMarked
package io.jccl;

import org.jspecify.annotations.NullMarked;
