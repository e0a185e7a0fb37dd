/** Internal: runs schedules over links. */
@NullMarked
package io.jccl.internal.engine;

import org.jspecify.annotations.NullMarked;
