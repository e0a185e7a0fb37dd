/** Internal: the machine's GPUs, behind the one interface that a backend library implements. */
@NullMarked
package io.jccl.internal.gpu.driver;

import org.jspecify.annotations.NullMarked;
