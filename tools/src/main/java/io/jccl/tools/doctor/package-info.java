/** Internal: {@code jccl doctor}. */
@NullMarked
package io.jccl.tools.doctor;

import org.jspecify.annotations.NullMarked;
