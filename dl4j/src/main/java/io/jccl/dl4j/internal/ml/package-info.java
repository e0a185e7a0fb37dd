/** Internal: what the conversion of rows and the Spark ML models need to know of a DL4J network. */
@NullMarked
package io.jccl.dl4j.internal.ml;

import org.jspecify.annotations.NullMarked;
