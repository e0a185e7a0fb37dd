/** Internal: measures the links, and keeps the plans that the tuner's choices compile to. */
@NullMarked
package io.jccl.internal.planning;

import org.jspecify.annotations.NullMarked;
