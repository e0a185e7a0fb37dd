/** Internal: the algorithms, each a pure function from a group of ranks to steps. */
@NullMarked
package io.jccl.internal.algorithm;

import org.jspecify.annotations.NullMarked;
