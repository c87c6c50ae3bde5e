package io.nodeplane.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.nodeplane.lab.Address;
import io.nodeplane.lab.Daemon;
import io.nodeplane.lab.Interference;
import io.nodeplane.lab.Namespace;
import io.nodeplane.lab.Responder;
import io.nodeplane.lab.Scratch;
import io.nodeplane.lab.Shell;
import io.nodeplane.lab.Variant;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** The built launcher, run as an operator would, each time on an empty node of its own. */
@Tag("daemon")
class CommandLineIT {
    @RegisterExtension
    static final Lab lab = new Lab();

    private static final String HEADER = "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\n";

    private final Namespace node = new Namespace("empty");
    private final Path folder = Scratch.folder("input");
    private final String noServices = "--services-dir=" + Scratch.folder("services");

    @AfterEach
    void removeNode() {
        node.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --cluster-cidrs=10.0.0.0/8      | did you mean --cluster-cidr
            --proxy-mode=kernelspace        | pass --proxy-mode=iptables
            --config=/nowhere.yaml          | /nowhere.yaml: no such file
            --kubeconfig=/nowhere.conf      | /nowhere.conf: no such file
            --services-dir=/nowhere         | is not a readable directory
            --write-config-to=/nowhere/file | cannot write /nowhere/file
            -v=2                            | pass --kubeconfig, --config or --services-dir
            """)
    void badInputGivesOneLine(String flag, String expected) {
        assertRefused(lab.variant.command(List.of(flag)), expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            current-context: default | current-context: other                      | there is no "other" under contexts
            https://192              | ftp://192                                   | is not a URL
            apiserver.crt            | apiserver.key                               | cannot use its certificates or key
            tokenFile: /run          | tokenFile: /gone                            | user.tokenFile: cannot read
            user: {                  | user: {client-certificate-data: AAAA,       | has a client certificate but no key
            user: {                  | user: {client-certificate-data: AAAA, client-key-data: AAAA, | cannot use its certificates or key
            users:                   | users: [                                    | kubeconfig.conf, line
            """)
    void aBadKubeconfigGivesOneLine(String original, String replacement, String expected) {
        Path kubeconfig = lab.plane.proxyKubeconfig();
        Scratch.write(
                kubeconfig,
                Scratch.read(kubeconfig).replace(original, replacement + (replacement.endsWith(",") ? " " : "")));

        assertRefused(lab.variant.command(List.of("--kubeconfig=" + kubeconfig)), expected);
    }

    @Test
    void aKernelThatCannotRunIpvsModeIsNamedWithTheModule() {
        String module = Files.exists(Path.of("/proc/net/ip_vs")) ? "ip_vs_nosuch;" : "ip_vs;";

        assertRefused(
                lab.variant.inMode("ipvs").command(List.of(noServices, "--ipvs-scheduler=nosuch")),
                "needs the kernel module " + module);
    }

    @Test
    void aHeldLockIsNotTakenForBrokenTools() {
        try (Daemon _ = Interference.holdXtablesLock(Duration.ofMinutes(2))) {
            assertRefused(
                    lab.variant.command(List.of(noServices, "--iptables-backend=legacy")), "has held the xtables lock");
        }
    }

    @Test
    void missingToolsAreNamed() {
        assertRefused(
                List.of("env", "PATH=" + folder, lab.variant.program(), noServices), "install the iptables package");
    }

    @Test
    void aMissingPrivilegeIsNamed() {
        assertRefused(
                prefixed(List.of("setpriv", "--bounding-set=-net_admin"), lab.variant.command(List.of(noServices))),
                "needs CAP_NET_ADMIN");
    }

    @Test
    void aSysctlThatIsNotOursStopsTheStartBeforeAnyIsSet() {
        assertRefused(withReadOnlySysctls(lab.variant.command(List.of(noServices))), "--init-only");
    }

    @Test
    void aTakenPortIsFatalOnRequest() {
        try (var _ = new Responder("squatter", node, Address.tcp("127.0.0.1", 10249))) {
            Shell.Result result = node.attempt(lab.variant.command(List.of(noServices, "--bind-address-hard-fail")));

            assertThat(result.status()).isEqualTo(1);
            assertThat(result.output()).contains("nodeplane: cannot serve metrics on 127.0.0.1:10249");
            assertThat(lab.rulesIn(node)).isEmpty();
        }
    }

    @Test
    void afterInitOnlyTheProxyNeedsNothingButNetAdmin() {
        node.attempt(lab.variant.command(List.of(noServices, "--init-only", "--conntrack-tcp-be-liberal")))
                .orThrow();
        assertThat(lab.rulesIn(node)).isEmpty();
        assertThat(node.get("net.netfilter.nf_conntrack_tcp_be_liberal")).isEqualTo("1");
        assertThat(node.get("net.netfilter.nf_conntrack_tcp_timeout_established"))
                .isEqualTo("86400");

        List<String> unprivileged = prefixed(
                List.of("setpriv", "--bounding-set=-all,+net_admin"), lab.variant.command(List.of(noServices)));
        assertThat(startLog(withReadOnlySysctls(unprivileged))).doesNotContain("WARNING");
        assertThat(lab.rulesIn(node))
                .anyMatch(rule -> rule.contains("KUBE-FORWARD"))
                .noneMatch(rule -> rule.contains("INVALID"));
    }

    @Test
    void theLauncherWorksThroughALinkOnAReadOnlyFileSystemWithNoJavaOnItsPath() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("kube-proxy"), Path.of(lab.variant.program()));
        String script =
                "mount -o remount,bind,ro / && mount -t tmpfs -o ro,noexec tmpfs /var/tmp && cd /proc && JAVA_HOME=/nowhere exec \"$@\"";

        assertThat(startLog(List.of(
                        "unshare",
                        "--mount",
                        "sh",
                        "-c",
                        script,
                        "sh",
                        link.toString(),
                        noServices,
                        "--conntrack-max-per-core=0")))
                .doesNotContain("Exception");
    }

    @Test
    void theToolsFollowTheKubeletsHintThenExistingRulesThenThePath() {
        Variant nftOnPath = new Variant(false, "iptables", "nft");
        assertThat(startLog(new Variant(false, "iptables", "legacy").command(List.of(noServices))))
                .contains("legacy tools");
        assertThat(startLog(nftOnPath.command(List.of(noServices)))).contains("legacy tools");
        assertThat(startLog(nftOnPath.command(List.of(noServices, "--iptables-backend=nft"))))
                .contains("nft tools");

        node.run("ip6tables-legacy", "-t", "mangle", "-N", "KUBE-IPTABLES-HINT");
        node.attempt(nftOnPath.bareCommand(List.of("--cleanup"))).orThrow();
        node.run("iptables-nft", "-A", "INPUT", "-j", "ACCEPT");
        assertThat(node.run("iptables-nft-save") + node.run("iptables-legacy-save"))
                .doesNotContain("KUBE-SERVICES");
        assertThat(startLog(nftOnPath.command(List.of(noServices)))).contains("legacy tools");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "--cluster-cidr 10.0.0.0/8,fd00::/8 --masquerade-all --iptables-masquerade-bit=3 --iptables-sync-period=1m30s --kube-api-qps=2.5",
                "--nodeport-addresses=10.0.0.0/8 --nodeport-addresses fd00::/8 --iptables-localhost-nodeports=false --hostname-override=Node-1 -v=1",
                "--detect-local-mode=BridgeInterface --pod-bridge-interface=cbr0 --bind-address=:: --conntrack-max-per-core=0 --conntrack-udp-timeout=1500ms",
                "--proxy-mode=ipvs --ipvs-scheduler nq --ipvs-exclude-cidrs=10.0.0.0/8,11.0.0.0/8 --ipvs-strict-arp --ipvs-tcp-timeout=15m --masquerade-all",
                "--proxy-mode=nftables --masquerade-all --iptables-masquerade-bit=3 --iptables-sync-period=9s --iptables-min-sync-period=2s",
                "--feature-gates=AllAlpha=false,LoggingAlphaOptions=true --vmodule=a=3 --log-text-split-stream --log-flush-frequency=2s --proxy_mode=iptables"
            })
    void writtenFlagsAgreeWithKubeProxy(String flags) {
        assertWrittenAlike(flags.isEmpty() ? List.of() : List.of(flags.split(" ", -1)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mode: \"\"\nconfigSyncPeriod: 0s\nclientConnection: {qps: 0, burst: 0}\nconntrack: {maxPerCore: null}\nlogging: {flushFrequency: 0}",
                "bindAddress: \"::\"\nportRange: 1-2\niptables: {masqueradeAll: yes, masqueradeBit: 0, minSyncPeriod: 5s}\nnftables: {syncPeriod: 4s}",
                "mode: ipvs\nipvs: {scheduler: mh, strictARP: true, syncPeriod: 0s, minSyncPeriod: 0s}",
                "mode: nftables\niptables: {masqueradeAll: true, masqueradeBit: 10, syncPeriod: 7s}\nnftables: {masqueradeBit: 12, syncPeriod: 0s}",
                "healthzBindAddress: 1.2.3.4\nmetricsBindAddress: \"::1\"\noomScoreAdj: 0\nconntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s}\nudpIdleTimeout: 250ms"
            })
    void aWrittenFileAgreesWithKubeProxy(String fields) {
        assertWrittenAlike(List.of(
                "--config=" + Scratch.write(folder.resolve("config.yaml"), HEADER + fields),
                "--masquerade-all",
                "--hostname-override=other"));
    }

    @Test
    void everyFlagOfKubeProxyIsAccepted() {
        List<String> flags = Pattern.compile("(?m)^ +(?:-\\w, )?(--[a-z-]+)")
                .matcher(node.run(lab.variant.asUpstream().program(), "--help"))
                .results()
                .map(match -> match.group(1))
                .toList();
        String help = node.run(lab.variant.program(), "--help");

        assertThat(flags)
                .hasSizeGreaterThan(50)
                .allSatisfy(flag -> assertThat(help).contains(flag.replaceFirst("-(text|json)-", "-{text,json}-")));
        assertThat(node.run(lab.variant.program(), "--version")).startsWith("nodeplane v");
    }

    private void assertWrittenAlike(List<String> flags) {
        List<JsonNode> written = new ArrayList<>();
        for (Variant variant : List.of(lab.variant.asUpstream(), lab.variant)) {
            Path file = folder.resolve("written-" + written.size());
            node.attempt(variant.bareCommand(prefixed(flags, List.of("--write-config-to=" + file))))
                    .orThrow();
            written.add(YAMLMapper.shared().readTree(Scratch.read(file)));
        }
        assertThat((Object) written.getLast()).isEqualTo(written.getFirst());
    }

    private void assertRefused(List<String> command, String expected) {
        String timeout = node.get("net.netfilter.nf_conntrack_tcp_timeout_established");

        Shell.Result result = node.attempt(command);

        assertThat(result.output().lines())
                .singleElement()
                .asString()
                .startsWith("nodeplane: ")
                .contains(expected);
        assertThat(result.status()).isEqualTo(1);
        assertThat(lab.rulesIn(node)).isEmpty();
        assertThat(node.get("net.netfilter.nf_conntrack_tcp_timeout_established"))
                .isEqualTo(timeout);
    }

    /** Runs the proxy until its first sync. */
    private String startLog(List<String> command) {
        try (Daemon proxy = node.start(command)) {
            await().untilAsserted(() -> assertThat(proxy.log()).contains("Synced all 0 IPv6 Services"));
            return proxy.log();
        }
    }

    private static List<String> withReadOnlySysctls(List<String> command) {
        return prefixed(
                List.of(
                        "unshare",
                        "--mount",
                        "sh",
                        "-c",
                        "mount --bind -o ro /proc/sys /proc/sys && exec \"$@\"",
                        "sh"),
                command);
    }

    private static List<String> prefixed(List<String> prefix, List<String> command) {
        return Stream.concat(prefix.stream(), command.stream()).toList();
    }
}
