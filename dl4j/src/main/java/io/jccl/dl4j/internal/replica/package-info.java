/** Internal: a DL4J network as the trainer's model and replica. It needs no Spark. */
@NullMarked
package io.jccl.dl4j.internal.replica;

import org.jspecify.annotations.NullMarked;
