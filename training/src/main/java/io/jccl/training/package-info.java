/** What a fit reports, in any framework and on any cluster. */
@NullMarked
package io.jccl.training;

import org.jspecify.annotations.NullMarked;
