package io.nodeplane.agent.api;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The content of the ConfigMaps and Secrets of one pod's namespace. */
public interface ConfigData {
    /** The two kinds. */
    enum Kind {
        CONFIG_MAP("configmap"),
        SECRET("secret");

        private final String word;

        Kind(String word) {
            this.word = word;
        }

        @Override
        public String toString() {
            return word;
        }
    }

    /**
     * The data of one ConfigMap or Secret. Only keys in {@code text} can fill variables: it leaves out a ConfigMap's
     * binary data.
     */
    record Data(Map<String, byte[]> files, Set<String> text) {
        public static final Data EMPTY = new Data(Map.of(), Set.of());
    }

    Optional<Data> find(Kind kind, String name) throws IOException, InterruptedException;

    /** A missing object that is optional counts as empty. */
    default Data get(Kind kind, String name, @Nullable Boolean optional) throws IOException, InterruptedException {
        Optional<Data> found = find(kind, name);
        if (found.isEmpty() && !Boolean.TRUE.equals(optional)) {
            throw new IOException(kind + " \"" + name + "\" not found");
        }
        return found.orElse(Data.EMPTY);
    }
}
