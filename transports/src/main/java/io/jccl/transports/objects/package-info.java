/** Internal: users' objects as bytes, through Kryo. */
@NullMarked
package io.jccl.transports.objects;

import org.jspecify.annotations.NullMarked;
