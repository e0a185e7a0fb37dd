/**
 * Internal: runs calls on device memory. A batch of calls becomes a program for one kernel, which
 * talks to its peers' kernels directly or through a proxy on the host.
 */
@NullMarked
package io.jccl.internal.gpu;

import org.jspecify.annotations.NullMarked;
