package io.nodeplane.it;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Stands before the real iptables-restore on the proxy's PATH, to see what it is given or to make it fail. */
final class RestoreSpy {
    private final Path folder = Scratch.folder("spy");

    RestoreSpy(Variant variant) {
        for (String family : List.of("iptables", "ip6tables")) {
            String name = family + "-" + variant.tools() + "-restore";
            String real = Shell.run("sh", "-c", "command -v " + name).strip();
            Scratch.script(folder.resolve(name), """
                    if [ -e %1$s/broken ]; then echo "made to fail" >&2; exit 4; fi
                    echo "# restore" >>%1$s/input
                    tee -a %1$s/input | %2$s "$@"
                    """.formatted(folder, real));
        }
    }

    /** Puts the spy first on the PATH of a command that {@link Variant} made. */
    List<String> watching(List<String> command) {
        return command.stream()
                .map(word ->
                        word.startsWith("PATH=") ? "PATH=" + folder + ":" + word.substring("PATH=".length()) : word)
                .toList();
    }

    /** All input since the last call. */
    String take() {
        String input = Scratch.read(folder.resolve("input"));
        Scratch.write(folder.resolve("input"), "");
        return input;
    }

    void breakRestores() {
        Scratch.write(folder.resolve("broken"), "");
    }

    void mendRestores() throws IOException {
        Files.delete(folder.resolve("broken"));
    }
}
