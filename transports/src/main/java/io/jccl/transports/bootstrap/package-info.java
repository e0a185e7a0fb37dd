/** Internal: how ranks meet and stay in touch, on Netty. */
@NullMarked
package io.jccl.transports.bootstrap;

import org.jspecify.annotations.NullMarked;
