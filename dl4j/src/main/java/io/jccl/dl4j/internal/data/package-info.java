/** Internal: from a DataFrame's columns to DL4J's batches. */
@NullMarked
package io.jccl.dl4j.internal.data;

import org.jspecify.annotations.NullMarked;
