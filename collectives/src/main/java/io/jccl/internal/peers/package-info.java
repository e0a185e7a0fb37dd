/** Direct access to the shared buffers of a host's ranks, for work that is fused with a sum. */
@NullMarked
package io.jccl.internal.peers;

import org.jspecify.annotations.NullMarked;
