/** Internal: what several transports share. Like them, it uses only {@code io.jccl.spi}. */
@NullMarked
package io.jccl.transports.common;

import org.jspecify.annotations.NullMarked;
