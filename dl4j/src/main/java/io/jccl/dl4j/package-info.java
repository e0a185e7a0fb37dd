/** Data-parallel training of DL4J networks: in a loop of your own, or from a DataFrame. */
@NullMarked
package io.jccl.dl4j;

import org.jspecify.annotations.NullMarked;
