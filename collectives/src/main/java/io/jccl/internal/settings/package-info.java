/** Internal: the table of settings, their sources and their precedence. */
@NullMarked
package io.jccl.internal.settings;

import org.jspecify.annotations.NullMarked;
