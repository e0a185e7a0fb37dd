/** Internal: the state behind one communicator. */
@NullMarked
package io.jccl.internal.runtime;

import org.jspecify.annotations.NullMarked;
