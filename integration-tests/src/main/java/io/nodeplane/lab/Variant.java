package io.nodeplane.lab;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Which proxy runs, and how. Where a node runs pods, upstream means the real kubelet as well.
 *
 * @param tools {@code nft} or {@code legacy}: what plain {@code iptables} on the node's PATH is
 * @param launcher another build of nodeplane to run in place of this tree's
 */
public record Variant(boolean upstream, String mode, String tools, Optional<Path> launcher) {
    /** Leaves the usual flag out. kube-proxy refuses an empty value. */
    public static final String NO_CLUSTER_CIDR = "--cluster-cidr=";

    public Variant(boolean upstream, String mode, String tools) {
        this(upstream, mode, tools, Optional.empty());
    }

    public static Variant fromEnvironment() {
        return new Variant(
                Shell.variable("LAB_PROXY").equals("kube-proxy"),
                Shell.variable("LAB_MODE"),
                Shell.variable("LAB_TOOLS"));
    }

    public Variant asUpstream() {
        return new Variant(true, mode, tools);
    }

    public Variant inMode(String other) {
        return new Variant(upstream, other, tools, launcher);
    }

    public Variant launchedBy(Path other) {
        return new Variant(false, mode, tools, Optional.of(other));
    }

    public boolean iptables() {
        return mode.equals("iptables");
    }

    public boolean ipvs() {
        return mode.equals("ipvs");
    }

    public boolean nftables() {
        return mode.equals("nftables");
    }

    public String program() {
        return upstream
                ? Shell.variable("KUBERNETES_BIN") + "/kube-proxy"
                : launcher.map(Path::toString).orElseGet(() -> Shell.variable("NODEPLANE_BIN"));
    }

    /** The program with only the flags given, and this variant's iptables first on its PATH. */
    public List<String> bareCommand(List<String> flags) {
        return withTools(program(), flags);
    }

    /** Any program, with this variant's iptables first on its PATH. */
    public List<String> withTools(String program, List<String> flags) {
        Path bin = Scratch.folder("bin");
        Path real = Path.of(find("xtables-" + tools + "-multi"));
        try {
            for (String name : List.of("iptables", "ip6tables")) {
                for (String suffix : List.of("", "-save", "-restore")) {
                    Files.createSymbolicLink(bin.resolve(name + suffix), real);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Stream.concat(Stream.of("env", "PATH=" + bin + ":" + Shell.variable("PATH"), program), flags.stream())
                .toList();
    }

    /** The program as the lab's node runs it. Later flags win over the usual ones. */
    public List<String> command(List<String> flags) {
        // The size of the conntrack table is a setting of the whole machine.
        Stream<String> usual = Stream.of(
                "--proxy-mode=" + mode,
                "--hostname-override=" + Network.NODE_NAME,
                "--cluster-cidr=" + Network.CLUSTER_CIDRS,
                "--conntrack-max-per-core=0");
        List<String> all = new ArrayList<>(Stream.concat(usual, flags.stream()).toList());
        if (flags.contains(NO_CLUSTER_CIDR)) {
            all.removeIf(flag -> flag.startsWith(NO_CLUSTER_CIDR));
        }
        return bareCommand(all);
    }

    /** Puts a script for each family's restore program into the folder, made from the real program's path. */
    public void standInForRestores(Path folder, UnaryOperator<String> script) {
        for (String family : List.of("iptables", "ip6tables")) {
            String name = family + "-" + tools + "-restore";
            Scratch.script(folder.resolve(name), script.apply(find(name)));
        }
    }

    /** A command that a variant made, with the folder first on its PATH. */
    public static List<String> firstOnPath(Path folder, List<String> command) {
        return command.stream()
                .map(word -> word.replaceFirst("^PATH=", "PATH=" + folder + ":"))
                .toList();
    }

    @Override
    public String toString() {
        return (upstream ? "kube-proxy" : "nodeplane") + " " + mode + " on " + tools + " tools";
    }

    private static String find(String program) {
        return Shell.run("sh", "-c", "command -v " + program).strip();
    }
}
