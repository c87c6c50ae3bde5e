package io.nodeplane.bench.compare;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Gets kube-proxy past its first sync on nft tools, so that its changes can be timed even if its start was capped.
 *
 * <p>That sync is slow because {@code iptables-restore --noflush} takes quadratic time in the chains that its input
 * names, whatever the kernel holds already. Until {@link #end}, a stand-in loads a large input as whole tables instead.
 */
final class HeadStart {
    private static final String STAND_IN = """
            case " $* " in *" --noflush "*) ;; *) exec xtables-nft-multi iptables-restore "$@" ;; esac
            input=$(mktemp -p /run)
            trap 'rm "$input" "$input.held"' EXIT
            cat >"$input"
            if [ "$(grep -c '^:KUBE-SEP-' "$input")" -lt 500 ]; then
              : >"$input.held"
              xtables-nft-multi iptables-restore "$@" <"$input"
              exit
            fi
            xtables-nft-multi iptables-save >"$input.held"
            # Chains that the input does not declare keep their rules, as they would with --noflush.
            awk '/^\\*/ { table = $0 }
              NR == FNR { if (/^(:|-A )/) held[table, ++count[table]] = $0; next }
              /^:/ { declared[table, substr($1, 2)] = 1 }
              /^COMMIT/ {
                for (i = 1; i <= count[table]; i++) {
                  split(held[table, i], word, " ")
                  if (!((table, word[1] == "-A" ? word[2] : substr(word[1], 2)) in declared)) print held[table, i]
                }
              }
              { print }' "$input.held" "$input" | xtables-nft-multi iptables-restore""";

    private final Path folder = Scratch.folder("head-start");
    private final Path standIn = Scratch.script(folder.resolve("iptables-restore"), STAND_IN);

    /** The same command of a {@link Variant}, with the stand-in first on its PATH. */
    List<String> around(List<String> command) {
        return Variant.firstOnPath(folder, command);
    }

    /** kube-proxy looks its tools up at each call, so from now on it runs the real one. */
    void end() {
        try {
            Files.deleteIfExists(standIn);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
