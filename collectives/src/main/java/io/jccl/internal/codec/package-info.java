/** Internal: the seam through which users' objects become bytes, and bytes objects. */
@NullMarked
package io.jccl.internal.codec;

import org.jspecify.annotations.NullMarked;
