package io.nodeplane.lab.soak;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;

/** Stands before the real iptables-restore on the proxy's PATH, and misbehaves on request. */
final class Saboteur {
    enum Trick {
        FAIL,
        /** Only the next restore. */
        HANG,
        /** Only the next restore, which dies once it has committed its first table. */
        DIE
    }

    private final Path folder = Scratch.folder("saboteur");

    Saboteur(Variant variant) {
        variant.standInForRestores(folder, real -> """
                cd %1$s
                read -r trick text <trick
                case $trick in
                  FAIL) echo $$ >victim; echo "made to fail" >&2; exit 4 ;;
                  HANG) echo >trick; echo $$ >victim; exec sleep 3600 ;;
                  DIE) echo >trick; sed '/^COMMIT/q' | %2$s "$@"; echo $$ >victim; kill -KILL $$ ;;
                  REFUSE)
                    input=$(cat)
                    line=$(printf '%%s\\n' "$input" | grep -nF -m1 -e "$text") || { printf '%%s\\n' "$input" | %2$s "$@"; exit; }
                    echo "${0##*/}: line ${line%%%%:*} failed" >&2; exit 1 ;;
                esac
                exec %2$s "$@"
                """.formatted(folder, real));
        behave();
    }

    List<String> firstOnPathOf(List<String> command) {
        return Variant.firstOnPath(folder, command);
    }

    void play(Trick trick) {
        Scratch.write(folder.resolve("victim"), "");
        order(trick.name());
    }

    /** Waits until a restore has met the trick, and returns its process id. */
    long awaitVictim() {
        Path victim = folder.resolve("victim");
        Patience.await("the proxy to run a restore", () -> Scratch.read(victim).endsWith("\n"));
        return Scratch.read(victim)
                .lines()
                .mapToLong(Long::parseLong)
                .findFirst()
                .orElseGet(this::awaitVictim);
    }

    /** Blames the first line that holds the text, as the tools do for a rule that the kernel will not take. */
    void refuse(String text) {
        order("REFUSE " + text);
    }

    void behave() {
        order("");
    }

    private void order(String line) {
        Scratch.write(folder.resolve("trick"), line + "\n");
    }
}
