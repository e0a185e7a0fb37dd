/** Internal: the P2P and SHM transports, which both link ranks through rings in memory. */
@NullMarked
package io.jccl.transports.memory;

import org.jspecify.annotations.NullMarked;
