package io.nodeplane.agent.projection;

import static java.util.Objects.requireNonNullElse;

import io.nodeplane.agent.host.Directories;
import java.io.IOException;
import java.util.Base64;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The files of a projected volume, by relative path. */
public final class ProjectedFiles {
    /** An owner of zero is root. The bytes are in base64, so that equal files are equal records. */
    public record File(String base64, int mode, int owner) {}

    private final Map<String, File> files = new TreeMap<>();

    public void add(@Nullable String path, byte[] bytes, int mode, int owner) throws IOException {
        String name = Directories.relative(requireNonNullElse(path, ""), "path").toString();
        if (name.isEmpty() || name.startsWith("..")) {
            throw new IOException("invalid path \"" + path + "\": it must name a file, and not start with \"..\"");
        }
        files.put(name, new File(Base64.getEncoder().encodeToString(bytes), mode & 0777, owner));
    }

    public Map<String, File> files() {
        return files;
    }
}
