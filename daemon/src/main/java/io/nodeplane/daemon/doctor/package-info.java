/**
 * The checks of {@code nodeplane doctor}. They are safe beside a running proxy: they write no rule and change no
 * setting, though asking after a module makes the kernel load it, as a start would.
 */
@NullMarked
package io.nodeplane.daemon.doctor;

import org.jspecify.annotations.NullMarked;
