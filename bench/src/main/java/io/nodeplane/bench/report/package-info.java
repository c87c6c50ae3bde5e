/** The figures of a side-by-side run, and the JSON, tables and chart that are made of them. It measures nothing. */
@NullMarked
package io.nodeplane.bench.report;

import org.jspecify.annotations.NullMarked;
