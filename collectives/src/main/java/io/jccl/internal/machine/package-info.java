/** Internal: the inside of one machine, and each rank's place in it. */
@NullMarked
package io.jccl.internal.machine;

import org.jspecify.annotations.NullMarked;
