/** Internal: one rank's communicator from joining to closing, and the order of its calls. */
@NullMarked
package io.jccl.internal.session;

import org.jspecify.annotations.NullMarked;
