/** Internal: builds, saves and loads the stages of a Spark ML pipeline. */
@NullMarked
package io.jccl.ml.internal.stage;

import org.jspecify.annotations.NullMarked;
