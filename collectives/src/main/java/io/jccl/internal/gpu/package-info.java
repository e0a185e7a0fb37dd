/** Internal: runs calls on device memory: connections, launches, and the relay through the host. */
@NullMarked
package io.jccl.internal.gpu;

import org.jspecify.annotations.NullMarked;
