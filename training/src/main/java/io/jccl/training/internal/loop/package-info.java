/** Internal: a whole fit, on the driver and on each rank. */
@NullMarked
package io.jccl.training.internal.loop;

import org.jspecify.annotations.NullMarked;
