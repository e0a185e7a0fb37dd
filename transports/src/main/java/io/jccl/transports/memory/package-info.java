/** Internal: the P2P and SHM transports, which share one ring. */
@NullMarked
package io.jccl.transports.memory;

import org.jspecify.annotations.NullMarked;
