/** Internal: checks a DataFrame's columns, packs its rows and spreads them over the ranks. */
@NullMarked
package io.jccl.ml.internal.rows;

import org.jspecify.annotations.NullMarked;
