/**
 * The one reader of YAML and JSON files, with Go's ways of writing a duration and an unset field, and of PEM. Every
 * complaint about a YAML file names its line. It only reads, and uses no other module.
 */
@NullMarked
package io.nodeplane.document;

import org.jspecify.annotations.NullMarked;
