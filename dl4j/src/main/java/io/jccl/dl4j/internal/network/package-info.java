/** Internal: one face for DL4J's two kinds of network. */
@NullMarked
package io.jccl.dl4j.internal.network;

import org.jspecify.annotations.NullMarked;
