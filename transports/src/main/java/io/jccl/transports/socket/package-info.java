/** Internal: the TCP transport. */
@NullMarked
package io.jccl.transports.socket;

import org.jspecify.annotations.NullMarked;
