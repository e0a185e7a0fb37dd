/** Internal: the progress and the summary of a fit, and how they are shown. */
@NullMarked
package io.jccl.training.internal.report;

import org.jspecify.annotations.NullMarked;
