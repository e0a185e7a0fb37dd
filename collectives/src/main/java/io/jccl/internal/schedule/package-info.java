/** Internal: what moves where in a collective, as data. */
@NullMarked
package io.jccl.internal.schedule;

import org.jspecify.annotations.NullMarked;
