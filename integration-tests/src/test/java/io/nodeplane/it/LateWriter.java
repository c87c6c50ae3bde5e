package io.nodeplane.it;

import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Variant;
import java.nio.file.Path;
import java.util.List;

/** Stands before the real tools, to write into the IPv4 rules just after the proxy has looked for kube-proxy's. */
final class LateWriter {
    private final Path folder = Scratch.folder("late");

    /** The look ends with IPv6. The nft tools then print one chain, and the legacy tools all that there is. */
    LateWriter(Variant variant) {
        boolean legacy = variant.tools().equals("legacy");
        String reader = legacy ? "ip6tables-legacy-save" : "ip6tables-nft-restore";
        Scratch.script(folder.resolve(reader), """
                PATH=${PATH#*:} rules=%1$s/rules input=%1$s/input.$$
                %3$s >$input
                %2$s "$@" <$input || exit
                if [ -e $rules ] && ! grep '^-[SAI] ' $input | grep -qvx -- '-S KUBE-SERVICES'; then
                  iptables-%4$s-restore --wait --noflush <$rules && rm $rules
                fi
                """.formatted(folder, reader, legacy ? ":" : "cat", variant.tools()));
    }

    List<String> watching(List<String> command) {
        return Variant.firstOnPath(folder, command);
    }

    void writeAfterTheNextLook(String rules) {
        Scratch.write(folder.resolve("rules"), rules);
    }
}
