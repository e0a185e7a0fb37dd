/** Internal: one interface for DL4J's two kinds of network, and access to their arrays. */
@NullMarked
package io.jccl.dl4j.internal.network;

import org.jspecify.annotations.NullMarked;
