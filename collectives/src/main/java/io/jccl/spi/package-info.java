/** What a transport or a launcher implements to work with JCCL. */
@NullMarked
package io.jccl.spi;

import org.jspecify.annotations.NullMarked;
