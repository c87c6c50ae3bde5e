/**
 * The one reader of YAML and JSON files, with Go's ways of writing a duration and an unset field. Every complaint about
 * a file names its line. It only reads, and uses no other module.
 */
@NullMarked
package io.nodeplane.document;

import org.jspecify.annotations.NullMarked;
