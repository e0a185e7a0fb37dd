/** Internal: the transport over InfiniBand and RoCE. */
@NullMarked
package io.jccl.transports.ib;

import org.jspecify.annotations.NullMarked;
