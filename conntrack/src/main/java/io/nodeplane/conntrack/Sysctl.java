package io.nodeplane.conntrack;

import static java.util.Objects.requireNonNullElse;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A wanted value for one kernel setting.
 *
 * @param accepts which of the kernel's present values are left alone
 * @param remedy what the operator can do if the setting cannot be written
 */
public record Sysctl(Path file, long value, Accepts accepts, String remedy) {
    private static final String RUN_PRIVILEGED =
            "run privileged, or once with --init-only in a privileged init container";

    public enum Accepts {
        ONLY_THE_VALUE,
        /** The setting is a limit, and a higher one serves as well. To the kernel, zero means no limit. */
        ANY_HIGHER_LIMIT
    }

    public Sysctl(Path file, long value, String remedy) {
        this(file, value, Accepts.ONLY_THE_VALUE, remedy);
    }

    /** A setting by its dotted name, such as {@code net.ipv4.ip_forward}. */
    public static Sysctl of(String name, long value) {
        return new Sysctl(fileOf(name), value, RUN_PRIVILEGED);
    }

    public static long read(String name) throws IOException {
        return read(fileOf(name));
    }

    static Path fileOf(String name) {
        return Path.of("/proc/sys", name.replace('.', '/'));
    }

    static long read(Path file) throws IOException {
        // A sysctl answers only a read at offset 0, so Files.readString, which starts with one byte, sees one digit.
        try (BufferedReader reader = Files.newBufferedReader(file)) {
            return Long.parseLong(requireNonNullElse(reader.readLine(), "").strip());
        } catch (IOException | NumberFormatException e) {
            throw new IOException("cannot read " + file + "; load the kernel module that provides it", e);
        }
    }

    /** Applies all the settings, or none if one of them is not ours to change. */
    public static void applyAll(List<Sysctl> settings) throws IOException {
        for (Sysctl setting : settings) {
            setting.requireApplicable();
        }
        for (Sysctl setting : settings) {
            setting.apply();
        }
    }

    public void requireApplicable() throws IOException {
        if (!isSatisfied() && !Files.isWritable(file)) {
            throw new IOException("cannot set " + file + " to " + value + ": it is read-only here; " + remedy);
        }
    }

    /** Writes only if the present value does not serve, so a run after {@code --init-only} needs no write access. */
    public void apply() throws IOException {
        if (isSatisfied()) {
            return;
        }
        try {
            Files.writeString(file, Long.toString(value));
        } catch (IOException e) {
            throw new IOException("cannot set " + file + " to " + value + " (" + e.getMessage() + "); " + remedy, e);
        }
    }

    private boolean isSatisfied() throws IOException {
        long present = read(file);
        return switch (accepts) {
            case ONLY_THE_VALUE -> present == value;
            case ANY_HIGHER_LIMIT -> present >= value || present == 0;
        };
    }
}
