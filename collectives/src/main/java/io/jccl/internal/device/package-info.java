/** Internal: the machine's GPUs, behind the one interface that a backend implements. */
@NullMarked
package io.jccl.internal.device;

import org.jspecify.annotations.NullMarked;
