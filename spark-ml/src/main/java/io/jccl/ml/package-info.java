/** What the trainers and the Spark ML estimators of all frameworks share. */
@NullMarked
package io.jccl.ml;

import org.jspecify.annotations.NullMarked;
