/** Internal: the charts and tables of the HTML report. */
@NullMarked
package io.jccl.dl4j.internal.report;

import org.jspecify.annotations.NullMarked;
