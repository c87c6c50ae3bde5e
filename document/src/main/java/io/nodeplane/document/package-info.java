/** The one reader of YAML and JSON files. Every complaint about a file names its line. */
@NullMarked
package io.nodeplane.document;

import org.jspecify.annotations.NullMarked;
