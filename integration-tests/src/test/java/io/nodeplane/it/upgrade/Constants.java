package io.nodeplane.it.upgrade;

import io.nodeplane.lab.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.constantpool.PoolEntry;
import java.lang.classfile.constantpool.StringEntry;
import java.lang.classfile.constantpool.Utf8Entry;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * The strings in a build's own classes. A running build lists neither its routes nor its hidden flags, so the tests try
 * each string that could be one.
 */
public final class Constants {
    private static final Pattern FLAG = Pattern.compile("--[a-z][a-z0-9-]*");
    private static final Pattern PATH = Pattern.compile("/?[a-z][a-zA-Z]*(/[a-z][a-zA-Z]*)*");
    private static final Pattern METRIC = Pattern.compile("(kubelet|kubeproxy|nodeplane)_[a-z_]*[a-z]");

    private final Set<String> literals = new TreeSet<>();
    private final Set<String> flags = new TreeSet<>();

    public Constants(Build build) {
        Path lib = build.home().resolve("lib");
        Scratch.list(lib).stream().filter(name -> name.endsWith(".jar")).forEach(name -> read(lib.resolve(name)));
    }

    /** Those that look like a path, with the leading slash. */
    public List<String> paths() {
        return matching(PATH).stream().filter(path -> path.startsWith("/")).toList();
    }

    /** As {@link #paths}, and every plain word as a path too, as the pod agent spells its routes without the slash. */
    public List<String> pathsAndWords() {
        return matching(PATH).stream()
                .map(word -> word.startsWith("/") ? word : "/" + word)
                .distinct()
                .toList();
    }

    public List<String> metricNames() {
        return matching(METRIC);
    }

    List<String> flags() {
        return List.copyOf(flags);
    }

    private List<String> matching(Pattern pattern) {
        return literals.stream().filter(pattern.asMatchPredicate()).toList();
    }

    private void read(Path jar) {
        try (ZipFile zip = new ZipFile(jar.toFile())) {
            if (zip.getEntry("io/nodeplane/") == null) {
                return;
            }
            for (ZipEntry entry : Collections.list(zip.entries())) {
                if (entry.getName().endsWith(".class")) {
                    try (InputStream bytes = zip.getInputStream(entry)) {
                        ClassFile.of()
                                .parse(bytes.readAllBytes())
                                .constantPool()
                                .forEach(this::add);
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void add(PoolEntry entry) {
        if (entry instanceof StringEntry literal) {
            literals.add(literal.stringValue());
        }
        // Most flags stand in annotations, whose values are not literals.
        if (entry instanceof Utf8Entry text && FLAG.matcher(text).matches()) {
            flags.add(text.stringValue());
        }
    }
}
