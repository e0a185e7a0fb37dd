/** Internal: the interface through which users' objects are serialized and deserialized. */
@NullMarked
package io.jccl.internal.codec;

import org.jspecify.annotations.NullMarked;
