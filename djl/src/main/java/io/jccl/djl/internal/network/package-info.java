/** Internal: loads libtorch, and opens, runs and stores networks. */
@NullMarked
package io.jccl.djl.internal.network;

import org.jspecify.annotations.NullMarked;
