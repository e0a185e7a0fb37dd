/** Internal: prices schedules and picks the cheapest. */
@NullMarked
package io.jccl.internal.tuner;

import org.jspecify.annotations.NullMarked;
